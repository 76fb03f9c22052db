// The log at the root of a folder of batches. An entry in it is what publishes a load.

import { randomUUID } from 'node:crypto';
import { text } from 'node:stream/consumers';
import * as z from 'zod';
import { BulkhaulError, checkVersion, type Side } from '../../core/errors.js';
import type { StoredCursor } from '../../spi/cursor.js';
import { reading } from '../disk.js';
import { findMarker, inFolder, storeFor } from '../stores/index.js';
import type { WritableStore } from '../stores/store.js';
import type { DigestFile, Identity } from './digests.js';

const VERSION = 1;
const LOG_NAME = '.bulkhaul-log.json';

export interface BatchEntry extends StoredCursor {
  /** Of its folder. Only a load that has `rows` has made one. */
  name: string;
  /** Tells the plan that was published from any other of that name. */
  id: string;
  rows: number;
  /** How its digests were made. */
  identity?: Identity | undefined;
  digests: DigestFile[];
  /** The manifest's text, until that is known to be in the folder. */
  manifest?: string | undefined;
}

export interface BatchLog {
  /** Oldest first. */
  loads: BatchEntry[];
  stamp: string;
}

// Folders are removed by these names, so they must not be able to point anywhere else.
const entry = z.looseObject({
  name: z.string().regex(/^[\w-]+$/),
  rows: z.int(),
  digests: z.array(z.looseObject({ name: z.string().regex(/^[\w-]+\.[\w-]+$/) })),
});

function parseLog(written: string, path: string, side: Side): BatchEntry[] {
  let found: { version?: unknown; loads?: unknown } | undefined;
  try {
    found = JSON.parse(written);
  } catch {}
  if (typeof found?.version === 'number') checkVersion(path, found.version, VERSION, side);
  if (found?.version === VERSION && z.array(entry).safeParse(found.loads).success) return found.loads as BatchEntry[];
  const remedy = 'Restore it, or export to another folder';
  throw new BulkhaulError(`${path} is not a log that bulkhaul wrote`, { code: 'bad_log', side, remedy });
}

export async function readLog(store: WritableStore, root: string): Promise<BatchLog> {
  const found = await store.readText(root + LOG_NAME);
  return { loads: found ? parseLog(found.text, root + LOG_NAME, 'target') : [], stamp: found?.stamp ?? '' };
}

/** False if the log has been written since it was read. The token makes each version's ETag differ. */
export function writeLog(store: WritableStore, root: string, { loads, stamp }: BatchLog): Promise<boolean> {
  const lines = loads.map((load) => JSON.stringify(load)).join(',\n');
  const written = `{"version":${VERSION},"token":"${randomUUID()}","loads":[\n${lines}\n]}\n`;
  return store.writeText(root + LOG_NAME, written, stamp);
}

/** For a reader of the folder. Empty for any path that has no log. */
export async function loadsIn(root: string, signal: AbortSignal = new AbortController().signal): Promise<BatchEntry[]> {
  if (root === '-') return [];
  const [store, path] = [await storeFor(root), inFolder(root, LOG_NAME)];
  const found = await findMarker(store, root, LOG_NAME);
  if (!found) return [];
  return parseLog(await reading(path, async () => text(await store.read(found, { start: 0 }, signal))), path, 'source');
}

export const hasBatches = async (root: string) => (await loadsIn(root)).length > 0;
