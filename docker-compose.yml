# Throw-away servers for the tests, on loopback only. See CONTRIBUTING.md.
name: bulkhaul

x-polling: &polling
  interval: 5s
  timeout: 10s
  retries: 3
  start_period: 2m

services:
  vertica:
    # Never `latest`: from 26.1 the server is reported to refuse the Community Edition licence.
    image: ${VERTICA_IMAGE:-opentext/vertica-k8s:25.4.0-0-multiarch}
    user: root
    init: true
    entrypoint: [bash, /bootstrap.sh]
    environment:
      VERTICA_DATABASE: bulkhaul
      VERTICA_PASSWORD: throwaway-secret
    volumes: ["./scripts/docker/vertica.sh:/bootstrap.sh:ro,z"]
    ulimits:
      nofile: 65536
    ports: ["127.0.0.1:${VERTICA_PORT:-15433}:5433"]
    healthcheck:
      <<: *polling
      # The server answers before its packages, such as flex tables, are installed.
      test: test -e /tmp/ready && /opt/vertica/bin/vsql -U dbadmin -w "$$VERTICA_PASSWORD" -c 'SELECT 1'
      start_period: 15m

  postgres:
    image: ${POSTGRES_IMAGE:-postgres:15}
    # Unfriendly defaults, so that a session that forgets to set its own is caught.
    command:
      - --timezone=Asia/Kathmandu
      - --datestyle=SQL, DMY
      - --extra_float_digits=0
      - --bytea_output=escape
      - --fsync=off
      - --max_wal_size=4GB
    environment:
      POSTGRES_PASSWORD: throwaway-secret
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --no-locale
    shm_size: 256m
    ports: ["127.0.0.1:${POSTGRES_PORT:-15432}:5432"]
    healthcheck:
      <<: *polling
      # Over TCP, because the image's temporary set-up server already answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]

  mariadb:
    image: ${MARIADB_IMAGE:-mariadb:10.11}
    command:
      - --default-time-zone=+05:45
      - --character-set-server=latin1
      - --collation-server=latin1_swedish_ci
      - --transaction-isolation=READ-COMMITTED
      - --innodb-flush-log-at-trx-commit=0
    environment:
      MARIADB_ROOT_PASSWORD: throwaway-secret
    ports: ["127.0.0.1:${MARIADB_PORT:-13306}:3306"]
    healthcheck:
      <<: *polling
      test: [CMD, healthcheck.sh, --connect, --innodb_initialized]

  redis:
    image: ${REDIS_IMAGE:-redis:7.2}
    command: [redis-server, --requirepass, throwaway-secret]
    environment:
      REDISCLI_AUTH: throwaway-secret
    ports: ["127.0.0.1:${REDIS_PORT:-16379}:6379"]
    healthcheck:
      <<: *polling
      test: redis-cli ping | grep -q PONG

  minio:
    # A community build, because MinIO has withdrawn its own images.
    image: ${MINIO_IMAGE:-pgsty/minio:RELEASE.2026-08-04T00-00-00Z@sha256:b6bfe7239bfc83fb90d31612d9704d86039dd714f7904b3f1ad68f211e602372}
    command: [server, /data]
    environment:
      MINIO_ROOT_USER: tester
      MINIO_ROOT_PASSWORD: throwaway-secret
    ports: ["127.0.0.1:${MINIO_PORT:-19000}:9000"]
    healthcheck:
      <<: *polling
      test: [CMD, mc, ready, local]

  azurite:
    image: ${AZURITE_IMAGE:-mcr.microsoft.com/azure-storage/azurite:3.35.0}
    command: [azurite-blob, --blobHost, 0.0.0.0, --disableTelemetry, --skipApiVersionCheck, --silent]
    environment:
      # The key is `throwaway-secret` in Base64.
      AZURITE_ACCOUNTS: tester:dGhyb3dhd2F5LXNlY3JldA==
    ports: ["127.0.0.1:${AZURITE_PORT:-20000}:10000"]
    healthcheck:
      <<: *polling
      test: [CMD, node, -e, "fetch('http://127.0.0.1:10000/tester')"]
