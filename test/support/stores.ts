// A bucket on MinIO and a container on Azurite for one test file, with the product's variables pointing at them.
import { randomUUID } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { paginateListObjectsV2, S3 } from '@aws-sdk/client-s3';
import { BlobServiceClient } from '@azure/storage-blob';
import PQueue from 'p-queue';
import { afterAll, beforeAll } from 'vitest';
import { parseCsv } from './run.js';
import { fresh } from './scratch.js';

const sixteenAtOnce = (items, work) => new PQueue({ concurrency: 16 }).addAll(items.map((item) => () => work(item)));

function s3(Bucket) {
  const { origin: endpoint, username, password } = new URL(process.env.BULKHAUL_TEST_S3_URL);
  for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) delete process.env[name];
  const envFor = (url) => ({
    AWS_ENDPOINT_URL_S3: url,
    AWS_ACCESS_KEY_ID: username,
    AWS_SECRET_ACCESS_KEY: password,
    AWS_REGION: 'us-east-1',
    AWS_EC2_METADATA_DISABLED: 'true',
  });
  const credentials = { accessKeyId: username, secretAccessKey: password };
  const client = new S3({ endpoint, credentials, region: 'us-east-1', forcePathStyle: true });
  return {
    kind: 's3',
    root: `s3://${Bucket}/`,
    endpoint,
    envFor,
    create: () => client.createBucket({ Bucket }),
    put: (Key, Body) => client.putObject({ Bucket, Key, Body }),
    get: async (Key) => buffer((await client.getObject({ Bucket, Key })).Body),
    remove: (Key) => client.deleteObject({ Bucket, Key }),
    async keys(Prefix) {
      const keys = [];
      for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket, Prefix })) {
        keys.push(...Contents.map(({ Key }) => Key));
      }
      return keys;
    },
    unfinished: async (Key) => ((await client.listMultipartUploads({ Bucket, Prefix: Key })).Uploads ?? []).length,
    async drop() {
      await sixteenAtOnce(await this.keys(''), this.remove);
      await client.deleteBucket({ Bucket });
    },
  };
}

function azure(name) {
  const whole = process.env.BULKHAUL_TEST_AZURE_CONNECTION_STRING;
  const container = BlobServiceClient.fromConnectionString(whole).getContainerClient(name);
  const endpoint = new URL(container.url).origin;
  const blob = (key) => container.getBlockBlobClient(key);
  return {
    kind: 'azure',
    root: `azure://${container.accountName}/${name}/`,
    endpoint,
    container,
    envFor: (url) => ({
      AZURE_STORAGE_CONNECTION_STRING: whole.replace(endpoint, url),
      AZURE_TOKEN_CREDENTIALS: 'EnvironmentCredential',
    }),
    create: () => container.create(),
    put: (key, body) => blob(key).upload(body, Buffer.byteLength(body)),
    get: async (key) => buffer((await blob(key).download()).readableStreamBody),
    remove: (key) => blob(key).delete(),
    async keys(prefix) {
      const keys = [];
      for await (const { name } of container.listBlobsFlat({ prefix })) keys.push(name);
      return keys;
    },
    unfinished: async (key) =>
      (
        await blob(key)
          .getBlockList('uncommitted')
          .catch(() => ({}))
      ).uncommittedBlocks?.length ?? 0,
    drop: () => container.delete(),
  };
}

function use(store) {
  Object.assign(process.env, store.envFor(store.endpoint));
  beforeAll(() => store.create());
  afterAll(() => store.drop());
  const keyOf = (url) => url.slice(store.root.length);
  const put = (url, body) => store.put(keyOf(url), body);
  const get = (url) => store.get(keyOf(url));
  const manifest = async (folder) => JSON.parse(await get(`${folder}manifest.json`));
  return {
    ...store,
    /** The URL of a new, empty folder. */
    folder: () => `${store.root}${fresh('folder')}/`,
    put,
    /** Takes contents by name. */
    putAll: (folder, files) => sixteenAtOnce(Object.entries(files), ([name, body]) => put(folder + name, body)),
    get,
    remove: (url) => store.remove(keyOf(url)),
    /** Everything below a folder, sorted. */
    names: async (folder) => (await store.keys(keyOf(folder))).map((key) => key.slice(keyOf(folder).length)).sort(),
    /** How many uploads or blocks are still open for an object. */
    unfinished: (url) => store.unfinished(keyOf(url)),
    manifest,
    /** The records of an export, without the headers. */
    async records(folder) {
      const files = await sixteenAtOnce((await manifest(folder)).files, ({ name }) => get(folder + name));
      return files.flatMap((file) => parseCsv(gunzipSync(file)).slice(1));
    },
  };
}

export const useS3 = () => use(s3(`test-${randomUUID()}`));
export const useAzure = () => use(azure(`test-${randomUUID()}`));
export const useStores = () => [useS3(), useAzure()];
