import { join } from 'node:path';
import { requirePrograms } from './programs.js';
import { freePort } from './throwaway.js';

const KEY = 'tester';
const SECRET = 'throwaway-secret';

/** Gives the environment variable by which the tests find it. It starts without buckets. */
export async function startS3(server) {
  const [minio] = requirePrograms({ title: 'MinIO', conda: 'minio-server' }, ['minio']);
  const address = `127.0.0.1:${await freePort()}`;
  server.options.env = {
    PATH: process.env.PATH,
    HOME: server.folder,
    MINIO_ROOT_USER: KEY,
    MINIO_ROOT_PASSWORD: SECRET,
    // With `--quiet`, these keep it from calling its makers and from opening a second port.
    MINIO_UPDATE: 'off',
    MINIO_CALLHOME_ENABLE: 'off',
    MINIO_BROWSER: 'off',
  };
  const isReady = async () => (await fetch(`http://${address}/minio/health/cluster`).catch(() => undefined))?.ok;
  const args = ['server', '--quiet', '--address', address, join(server.folder, 'data')];
  await server.start(minio, args, isReady, 'SIGKILL');
  return { BULKHAUL_TEST_S3_URL: `http://${KEY}:${SECRET}@${address}` };
}
