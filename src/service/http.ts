import { readdirSync, readFileSync } from 'node:fs';
import { extname } from 'node:path';
import Fastify, { type FastifyError, type FastifyInstance, type FastifyReply } from 'fastify';
import type { Access } from './access.js';
import { addApi } from './api.js';
import { Refusal } from './refusal.js';
import type { Service } from './service.js';

const DASHBOARD = new URL('../../dist/dashboard/', import.meta.url);

const TYPES: Record<string, string> = {
  '.html': 'text/html',
  '.css': 'text/css',
  '.js': 'text/javascript',
  '.svg': 'image/svg+xml',
  '.txt': 'text/plain',
};

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
    ...['base-uri', 'form-action', 'frame-ancestors'].map((directive) => `${directive} 'none'`),
    "require-trusted-types-for 'script'",
  ].join('; '),
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'cache-control': 'no-store',
};

function addDashboard(app: FastifyInstance): void {
  for (const name of readdirSync(DASHBOARD).filter((each) => TYPES[extname(each)])) {
    const content = readFileSync(new URL(name, DASHBOARD));
    app.get(name === 'index.html' ? '/' : `/assets/${name}`, async (_, reply) =>
      reply.type(`${TYPES[extname(name)]}; charset=utf-8`).send(content),
    );
  }
}

export function createHttp(service: Service, access: Access): FastifyInstance {
  const app = Fastify({
    forceCloseConnections: true,
    requestTimeout: 30_000,
    routerOptions: { maxParamLength: 1024 },
    // A path that cannot be decoded reaches neither the hooks nor the error handler.
    frameworkErrors: (_, __, reply: FastifyReply) => {
      const message = 'The path cannot be read. Percent-encode the name of the job or run.';
      reply
        .headers(HEADERS)
        .code(400)
        .send({ error: { code: 'bad_request', message } });
    },
  });

  app.addHook('onRequest', async ({ headers, method, routeOptions }, reply) => {
    reply.headers(HEADERS);
    access.checkHost(headers);
    // A link from a chat or a wiki may open the page, which holds no data and does nothing unasked.
    const opensPage = method === 'GET' && routeOptions.url === '/' && headers['sec-fetch-dest'] === 'document';
    if (!opensPage) access.checkSite(headers);
  });

  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'string', bodyLimit: 65_536 }, async (_: unknown, body: string) => {
    try {
      return body.trim() ? JSON.parse(body) : undefined;
    } catch {
      throw new Refusal('bad_request', 'The body is not JSON.');
    }
  });

  app.setNotFoundHandler(() => {
    throw new Refusal('not_found', 'There is no such route.');
  });

  app.setErrorHandler((error: FastifyError, _, reply) => {
    const { statusCode = 500, message } = error;
    if (statusCode === 401) reply.header('www-authenticate', 'Bearer');
    if (statusCode !== 500) {
      return reply
        .code(statusCode)
        .send({ error: { code: error instanceof Refusal ? error.code : 'bad_request', message } });
    }
    service.log.error(message);
    return reply.code(500).send({ error: { code: 'internal', message: "Unexpected failure. See the service's log." } });
  });

  addDashboard(app);
  app.get('/healthz', async (_, reply) =>
    service.scheduler.problem ? reply.code(503).send({ status: 'failing' }) : { status: 'ok' },
  );
  void app.register(async (guarded) => {
    guarded.addHook('onRequest', async ({ headers }) => access.checkToken(headers));
    addApi(guarded, service);
  });
  return app;
}
