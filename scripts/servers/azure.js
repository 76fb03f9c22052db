import { fileURLToPath } from 'node:url';
import { root } from '../shell.js';
import { freePort } from './throwaway.js';

const ACCOUNT = 'tester';
const KEY = btoa('throwaway-secret');

/** Gives the environment variable by which the tests find Azurite. It starts without containers. */
export async function startAzure(server) {
  const port = await freePort();
  const endpoint = `http://127.0.0.1:${port}/${ACCOUNT}`;
  // It runs as the caller, who alone is sure to be able to read the checkout.
  server.options = { cwd: server.folder, env: { AZURITE_ACCOUNTS: `${ACCOUNT}:${KEY}` } };
  const main = fileURLToPath(new URL('node_modules/azurite/dist/src/blob/main.js', root));
  const flags = [
    '--blobHost',
    '127.0.0.1',
    '--blobPort',
    port,
    '--disableTelemetry',
    '--skipApiVersionCheck',
    '--silent',
  ];
  const isReady = () => fetch(endpoint).then(Boolean, () => false);
  await server.start(process.execPath, [main, ...flags], isReady, 'SIGKILL');
  return {
    BULKHAUL_TEST_AZURE_CONNECTION_STRING: `DefaultEndpointsProtocol=http;AccountName=${ACCOUNT};AccountKey=${KEY};BlobEndpoint=${endpoint}`,
  };
}
