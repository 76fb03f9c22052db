FROM node:20-bookworm-slim AS build
WORKDIR /app
COPY . .
RUN node scripts/build.js && npm prune --omit=dev --ignore-scripts

FROM node:20-bookworm-slim
WORKDIR /app
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY --from=build /app/sql sql
RUN ln -s /app/dist/cli/main.js /usr/local/bin/bulkhaul && install -d -o node /state /work
ENV BULKHAUL_STATE=/state
VOLUME /state
WORKDIR /work
USER node
ENTRYPOINT ["bulkhaul"]
CMD ["--help"]
