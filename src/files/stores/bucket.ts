import type { Readable } from 'node:stream';
import type { ErrorCode } from '../../core/error-codes.js';
import { BulkhaulError, messageOf, type Side } from '../../core/errors.js';
import type { Site } from '../../spi/connector.js';
import type { Condition, StoredFile } from './store.js';

export const [PART_BYTES, PARTS_AT_ONCE] = [8 << 20, 4];

/** What cannot be aborted in this time is swept when the run ends. */
export const ABORT_MS = 10_000;

/** What is known of a failed request. */
interface StoreFailure {
  status: number | undefined;
  /** The service's, the SDK's or the system's name for it. */
  code: string;
}

export const partitionOf = (region: string) => /^(us-gov|cn)-/.exec(region)?.[1];

/** An S3 bucket or an Azure container. Its names are keys, and its failures are the SDK's. */
export interface Bucket {
  /** The URL that keys follow, with its last slash. */
  readonly root: string;
  readonly site: Site;
  /** Where its credentials come from, for a remedy. */
  readonly credentials: string;
  failureOf(error: unknown): StoreFailure;
  /** Undefined for a folder. */
  head(key: string): Promise<StoredFile | undefined>;
  /** Unless `deep`, the files with no slash after the prefix, and the keys of the folders beside them. */
  list(prefix: string, deep: boolean): AsyncIterable<StoredFile | string>;
  /** Reads from `start` up to `end`, or else to the last byte. */
  get(
    key: string,
    part: { start: number; end?: number | undefined; stamp?: string },
    signal?: AbortSignal,
  ): Promise<{ body: Readable; stamp: string; modified: string }>;
  put(key: string, bytes: Buffer, condition: Condition, signal?: AbortSignal): Promise<void>;
  /** Sends a file in parts, each of which the SDK retries on its own. A failed upload leaves no parts behind. */
  upload(key: string, path: string, signal: AbortSignal): Promise<void>;
  /** Within the store, and only while the object has that stamp. */
  copy?(key: string, stamp: string, to: string, signal: AbortSignal): Promise<void>;
  /** Drops the parts of uploads that were never completed. */
  abortUploads(prefix: string): Promise<void>;
  /** A key that is not there is no failure. */
  remove(key: string): Promise<void>;
  /** Where folders can outlast their files. `key` has no last slash. */
  removeEmptyFolder?(key: string): Promise<void>;
}

/** Listings and headers differ in whether they quote an ETag. */
export const unquoted = (etag = '') => etag.replaceAll('"', '');

const NO_BUCKET = /^(NoSuchBucket|ContainerNotFound)$/;
const NO_CREDENTIALS = /Credential|Authentication|Token/;
const NO_SERVER = /^(ECONNREFUSED|ENOTFOUND)$/;
const PASSING =
  /^(E(CONN\w+|PIPE|TIMEDOUT|AI_AGAIN|HOSTUNREACH|NET\w+)|ERR_STREAM_PREMATURE_CLOSE|REQUEST_SEND_ERROR|PARSE_ERROR|AbortError|TimeoutError|RequestTimeout|IncompleteBody|BadDigest|Md5Mismatch|NoSuchUpload|ConditionalRequestConflict)$/;

export const isAbsent = ({ status, code }: StoreFailure) => status === 404 && !NO_BUCKET.test(code);

export const isConditionUnmet = (failure: StoreFailure) =>
  failure.status === 412 || failure.code === 'BlobAlreadyExists' || isAbsent(failure);

function diagnose(
  failure: StoreFailure,
  { root, credentials }: Bucket,
): { code: ErrorCode; remedy: string; retryable?: true } {
  const { status = 0, code } = failure;
  if (NO_BUCKET.test(code)) return { code: 'file_not_found', remedy: `Check the name of ${root}, or create it` };
  if (status === 401 || status === 403 || NO_CREDENTIALS.test(code))
    return { code: 'permission_denied', remedy: `Check ${credentials}, and what they may do in ${root}` };
  if (NO_SERVER.test(code))
    return { code: 'connect_failed', remedy: 'Check the address, the endpoint and the network', retryable: true };
  if (PASSING.test(code) || status === 408 || status === 429 || (status >= 500 && status !== 501 && status !== 507))
    return { code: 'store_unavailable', remedy: 'Check the network and the store, and try again', retryable: true };
  if (isAbsent(failure)) return { code: 'file_not_found', remedy: 'Check the path' };
  return { code: 'store_failed', remedy: "Check the path, the endpoint and the store's settings" };
}

/** The SDK's error is not kept as the cause, since it holds the signed request. */
export function storeError(error: unknown, bucket: Bucket, doing: string, side: Side): BulkhaulError {
  if (error instanceof BulkhaulError) return error;
  const failure = bucket.failureOf(error);
  // The answer to a HEAD has no body, and so no message.
  const message = messageOf(error)
    .split('\n')[0]
    ?.replace(/^Unknown(Error)?$/, '')
    .replace(/\bsig=[^\s&]+/g, 'sig=***');
  const why = [message || failure.code, failure.status && `(HTTP ${failure.status})`].filter(Boolean).join(' ');
  return new BulkhaulError(`Cannot ${doing}: ${why}`, { ...diagnose(failure, bucket), side });
}
