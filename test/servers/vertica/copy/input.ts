import { once } from 'node:events';
import { createGunzip } from 'node:zlib';
import { demandSuperuser } from '../engine/rights.js';
import type { Session } from '../engine/session.js';
import { SqlError } from '../errors.js';
import { importRows } from '../remote/transfer.js';
import type { CopySource } from '../sql/ast.js';
import { serverFiles } from './files.js';
import type { Reject } from './loader.js';
import { s3Objects } from './s3.js';

type Items = AsyncIterable<Buffer | 'endOfBatch'>;

/** Where a COPY reads: data, and the ends of batches or files, each of which wants an answer. */
export interface CopyInput {
  open(): Items;
  acknowledge(rejects: Reject[]): Promise<void>;
}

/** Inflates one gzip stream piece by piece. No piece means its end. */
function inflater() {
  const output: Buffer[] = [];
  const gunzip = createGunzip().on('data', (bytes) => output.push(bytes));
  const ended = once(gunzip, 'end').then(
    () => undefined,
    (error: Error) => error,
  );
  return async (piece?: Buffer) => {
    const written = new Promise((resolve) => (piece ? gunzip.write(piece, resolve) : gunzip.end()));
    const error = await Promise.race([ended, written]);
    if (error instanceof Error) throw new SqlError('22V04', `COPY: Could not decompress GZIP input: ${error.message}`);
    return Buffer.concat(output.splice(0));
  };
}

async function* gunzipped(items: Items): Items {
  let inflate: ReturnType<typeof inflater> | undefined;
  for await (const item of items) {
    if (item === 'endOfBatch') {
      if (inflate) yield await inflate();
      inflate = undefined;
      yield item;
    } else {
      inflate ??= inflater();
      yield await inflate(item);
    }
  }
  if (inflate) yield await inflate();
}

async function* fileItems({ settings, signal }: Session, { files }: CopySource & { kind: 'files' }): Items {
  for (const { pattern, gzip } of files) {
    const contents = pattern.startsWith('s3://') ? s3Objects(pattern, settings.aws, signal) : serverFiles(pattern);
    for await (const file of contents) {
      yield* gzip ? gunzipped(file) : file;
      yield 'endOfBatch';
    }
  }
}

export function inputOf(session: Session, from: CopySource, client: CopyInput): CopyInput {
  const acknowledge = async () => {};
  switch (from.kind) {
    case 'export':
      return client;
    case 'stdin':
    case 'plainStdin':
    case 'localFiles':
      return from.gzip ? { ...client, open: () => gunzipped(client.open()) } : client;
    case 'vertica':
      return { open: () => importRows(session, from), acknowledge };
    case 'files':
      demandSuperuser(session.user, 'COPY from a file on the server');
      return { open: () => fileItems(session, from), acknowledge };
  }
}
