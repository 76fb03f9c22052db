import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import type { _Object, UploadPartCommand } from '@aws-sdk/client-s3';
import { codeOf, importOptional } from '../../core/errors.js';
import type { Site } from '../../spi/connector.js';
import { ABORT_MS, type Bucket, PART_BYTES, PARTS_AT_ONCE, partitionOf, unquoted } from './bucket.js';

const CONNECT_MS = 20_000;
const SILENCE_MS = 120_000;

const md5 = (bytes: Buffer) => createHash('md5').update(bytes).digest('base64');
const until = (signal: AbortSignal | undefined) => (signal ? { abortSignal: signal } : {});

const isListed = (bucket: string, variable: string) => !!process.env[variable]?.split(/[\s,]+/).includes(bucket);

/** With these the SDK looks for no credentials, and signs nothing. */
const UNSIGNED = {
  credentials: { accessKeyId: '', secretAccessKey: '' },
  signer: { sign: async <T>(request: T) => request },
};

function fileOf({ Key = '', Size = 0, ETag, LastModified }: _Object) {
  return { name: Key, size: Size, stamp: unquoted(ETag), modified: LastModified?.toISOString() };
}

export async function openBucket(Bucket: string, site: Site): Promise<Bucket> {
  const { S3, AbortMultipartUploadCommand, paginateListObjectsV2 } = await importOptional(
    '@aws-sdk/client-s3',
    () => import('@aws-sdk/client-s3'),
  );
  // The notice concerns later versions of the SDK, and would land among the JSON logs.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const { config: usual } = new S3();
  // Any region will do for a start, since S3 redirects to the bucket's own.
  const own = await usual.region().catch(() => 'us-east-1');
  const region = site.region && partitionOf(site.region) !== partitionOf(own) ? site.region : own;
  const configured = await usual.serviceConfiguredEndpoint?.();
  const endpoint = configured ?? site.endpoint;
  const client = new S3({
    region,
    ...(endpoint && { endpoint }),
    followRegionRedirects: true,
    forcePathStyle: !!configured,
    // Every compatible server checks an MD5, and some refuse the newer checksums.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    requestHandler: { connectionTimeout: CONNECT_MS, socketTimeout: SILENCE_MS },
    ...(isListed(Bucket, 'BULKHAUL_S3_UNSIGNED') && UNSIGNED),
  });
  if (isListed(Bucket, 'BULKHAUL_S3_REQUESTER_PAYS')) {
    client.middlewareStack.add(
      (next) => (args) => next({ ...args, input: { ...args.input, RequestPayer: 'requester' } }),
      { step: 'initialize' },
    );
  }

  return {
    root: `s3://${Bucket}/`,
    site: { endpoint, region },
    credentials: 'AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE',

    failureOf(error) {
      const { name, $metadata } = error as { name: string; $metadata?: { httpStatusCode?: number } };
      return { status: $metadata?.httpStatusCode, code: codeOf(error) || name };
    },

    async head(Key) {
      const { ContentLength, ETag, LastModified } = await client.headObject({ Bucket, Key });
      return fileOf({ Key, Size: ContentLength, ETag, LastModified });
    },

    async *list(Prefix, deep) {
      for await (const page of paginateListObjectsV2(
        { client },
        { Bucket, Prefix, Delimiter: deep ? undefined : '/' },
      )) {
        yield* (page.Contents ?? []).map(fileOf).filter(({ name }) => !name.endsWith('/'));
        yield* (page.CommonPrefixes ?? []).map((folder) => String(folder.Prefix));
      }
    },

    async get(Key, { start, end, stamp }, signal) {
      const Range = end === undefined ? undefined : `bytes=${start}-${end - 1}`;
      const found = await client.getObject({ Bucket, Key, Range, IfMatch: stamp && `"${stamp}"` }, until(signal));
      return {
        body: found.Body as Readable,
        stamp: unquoted(found.ETag),
        modified: found.LastModified?.toISOString() ?? '',
      };
    },

    async put(Key, Body, stamp, signal) {
      const condition = stamp === undefined ? {} : stamp ? { IfMatch: `"${stamp}"` } : { IfNoneMatch: '*' };
      await client.putObject({ Bucket, Key, Body, ContentMD5: md5(Body), ...condition }, until(signal));
    },

    async upload(Key, path, given) {
      const { Upload } = await importOptional('@aws-sdk/lib-storage', () => import('@aws-sdk/lib-storage'));
      const failure = new AbortController();
      const signal = AbortSignal.any([given, failure.signal]);
      // The library neither sums a part, nor stops the others when one fails or the run is stopped.
      async function send(command: UploadPartCommand) {
        if (command instanceof AbortMultipartUploadCommand)
          return client.send(command, until(AbortSignal.timeout(ABORT_MS))).catch(() => {});
        if (command.input.Body) command.input.ContentMD5 = md5(command.input.Body as Buffer);
        return client.send(command, until(signal)).catch((error) => {
          failure.abort(error);
          throw signal.reason;
        });
      }
      const Body = createReadStream(path, { highWaterMark: PART_BYTES });
      const partSize = Math.max(PART_BYTES, Math.ceil((await stat(path)).size / 10_000));
      const upload = new Upload({
        client: Object.create(client, { send: { value: send } }),
        params: { Bucket, Key, Body },
        partSize,
        queueSize: PARTS_AT_ONCE,
      });
      await upload.done().finally(() => Body.destroy());
    },

    async abortUploads(Prefix) {
      for (let more = true; more; ) {
        const { Uploads = [], IsTruncated = false } = await client.listMultipartUploads({ Bucket, Prefix });
        for (const { Key, UploadId } of Uploads) await client.abortMultipartUpload({ Bucket, Key, UploadId });
        more = IsTruncated && Uploads.length > 0;
      }
    },

    async copy(key, stamp, Key, signal) {
      const CopySource = [Bucket, ...key.split('/')].map(encodeURIComponent).join('/');
      await client.copyObject({ Bucket, Key, CopySource, CopySourceIfMatch: `"${stamp}"` }, until(signal));
    },

    async remove(Key) {
      await client.deleteObject({ Bucket, Key });
    },
  };
}
