// It reaches S3 only on loopback, and only once ALTER SESSION has set AWSEndpoint and AWSAuth. It also reads
// AWSEnableHttps, AWSRegion and AWSSessionToken. `npm test` starts MinIO, from the PATH or from conda-forge, unless
// BULKHAUL_TEST_S3_URL (http://KEY:SECRET@127.0.0.1:PORT) names a server.
import { fromBytes, toBytes } from '../bytes.js';
import type { AwsParameters } from '../engine/settings.js';
import { SqlError, unsupported } from '../errors.js';
import { loopbackAddress } from '../loopback.js';
import { GLOB, globExpression, noFiles } from './files.js';

/** Everything is explicit, so that the SDK never looks for credentials or a region by itself. */
function clientOptions({ AWSAuth = '', AWSEndpoint = '', AWSRegion, AWSEnableHttps, AWSSessionToken }: AwsParameters) {
  const [, host = '', port = ''] = /^([\w.]+)(:\d+)?$/.exec(AWSEndpoint) ?? [];
  const address = loopbackAddress(host);
  if (!address) throw unsupported('S3 without an AWSEndpoint that is a loopback host and port');
  const [, accessKeyId, secretAccessKey] = /^([^:]+):(.+)$/s.exec(fromBytes(AWSAuth)) ?? [];
  if (!accessKeyId || !secretAccessKey) throw unsupported("S3 without AWSAuth='id:secret'");
  return {
    endpoint: `${AWSEnableHttps === '0' ? 'http' : 'https'}://${address}${port}`,
    region: AWSRegion || 'us-east-1',
    credentials: { accessKeyId, secretAccessKey, sessionToken: AWSSessionToken || undefined },
    forcePathStyle: true,
    defaultsMode: 'standard' as const,
    maxAttempts: 1,
  };
}

/** The contents of each object that an `s3://` path names. */
export async function* s3Objects(
  pattern: string,
  parameters: AwsParameters,
  abortSignal: AbortSignal,
): AsyncIterable<AsyncIterable<Buffer>> {
  const options = clientOptions(parameters);
  const [, Bucket = '', glob = ''] = /^s3:\/\/([\w.-]+)\/(.*)$/s.exec(fromBytes(pattern)) ?? [];
  if (!Bucket) throw new SqlError('22023', `Invalid S3 path [${pattern}]`);
  const { GetObjectCommand, paginateListObjectsV2, S3Client } = await import('@aws-sdk/client-s3');
  const client = new S3Client(options);
  const failure = (error: unknown) => new SqlError('58030', `Cannot read [${pattern}]: ${toBytes(String(error))}`);

  async function list(): Promise<string[]> {
    const keys: string[] = [];
    const Prefix = glob.slice(0, glob.search(GLOB));
    for await (const page of paginateListObjectsV2({ client }, { Bucket, Prefix }, { abortSignal }))
      keys.push(...(page.Contents ?? []).flatMap(({ Key }) => Key ?? []));
    return keys.filter((key) => globExpression(glob).test(key));
  }

  async function* read(Key: string): AsyncIterable<Buffer> {
    try {
      const { Body } = await client.send(new GetObjectCommand({ Bucket, Key }), { abortSignal });
      yield* Body as AsyncIterable<Buffer>;
    } catch (error) {
      throw failure(error);
    }
  }

  try {
    const keys = GLOB.test(glob) ? await list().catch((error) => Promise.reject(failure(error))) : [glob];
    if (keys.length === 0) throw noFiles(pattern);
    for (const key of keys) yield read(key);
  } finally {
    client.destroy();
  }
}

export async function putS3Object(url: string, Body: Buffer, parameters: AwsParameters): Promise<void> {
  const [, Bucket, Key] = /^s3:\/\/([\w.-]+)\/(.*)$/s.exec(url) ?? [];
  const { PutObjectCommand, S3Client } = await import('@aws-sdk/client-s3');
  const client = new S3Client(clientOptions(parameters));
  try {
    await client.send(new PutObjectCommand({ Bucket, Key, Body }));
  } catch (error) {
    throw new SqlError('58030', toBytes(`Cannot write [${url}]: ${error}`));
  } finally {
    client.destroy();
  }
}
