// Reads a folder of our own segments, trusting nothing that its manifest can confirm.
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { BATCH_BYTES, type Batch } from '../../core/connector.js';
import { BulkhaulError } from '../../core/errors.js';
import { totalRows } from '../../core/guards.js';
import { formatCount, plural } from '../../core/units.js';
import { MANIFEST_NAME, type Manifest, parseManifest, type SegmentEntry } from '../../segments/manifest.js';
import { fileError, ifMissing } from './disk.js';
import { localFile } from './input-file.js';
import { readWrittenCsv } from './written-csv.js';

export async function isSegmentFolder(path: string): Promise<boolean> {
  return path !== '-' && !!(await stat(join(path, MANIFEST_NAME)).catch(() => undefined));
}

function damaged(problem: string): BulkhaulError {
  return new BulkhaulError(problem, {
    code: 'bad_segment',
    side: 'source',
    remedy: 'Fetch or export the folder again',
  });
}

async function reading<T>(path: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw fileError(error, path, 'source');
  }
}

/** Gives the manifest once each file that it lists is there, at the right size. */
export async function openManifest(folder: string): Promise<Manifest> {
  const path = join(folder, MANIFEST_NAME);
  const manifest = parseManifest(await reading(path, () => readFile(path, 'utf8')));
  if (!manifest || Buffer.byteLength(manifest.csv.delimiter) !== 1) {
    throw new BulkhaulError(`${path} is not a manifest that this version of bulkhaul wrote`, {
      code: 'foreign_manifest',
      side: 'source',
      remedy: 'Name a folder that bulkhaul exported, or its files with a quoted glob',
    });
  }
  const listed = totalRows(manifest.files);
  if (listed !== manifest.rows) {
    throw damaged(`${path} gives ${plural(manifest.rows, 'row')}, but its files add up to ${formatCount(listed)}`);
  }
  for (const { name, bytes } of manifest.files) {
    const file = join(folder, name);
    const found = await reading(file, () => stat(file).catch(ifMissing));
    if (!found) throw damaged(`${file} is in the manifest, but is missing`);
    if (found.size !== bytes) {
      throw damaged(`${file} has ${plural(found.size, 'byte')} where the manifest says ${formatCount(bytes)}`);
    }
  }
  return manifest;
}

async function sha256Of(path: string, signal: AbortSignal): Promise<string> {
  const hash = createHash('sha256');
  for await (const piece of createReadStream(path, { highWaterMark: BATCH_BYTES, signal })) hash.update(piece);
  return hash.digest('hex');
}

/** A file's checksum is checked before any of its rows is given out. */
export async function* readSegments(
  folder: string,
  manifest: Manifest,
  files: SegmentEntry[],
  signal: AbortSignal,
): AsyncGenerator<Batch> {
  for (const { name, rows, sha256 } of files) {
    const path = join(folder, name);
    if ((await reading(path, () => sha256Of(path, signal))) !== sha256) {
      throw damaged(`${path} does not have the sha256 that the manifest gives`);
    }
    let read = 0;
    for await (const batch of readWrittenCsv(localFile(path), manifest.csv, manifest.columns.length, signal)) {
      read += batch.rows;
      yield batch;
    }
    if (read !== rows) throw damaged(`${path} has ${plural(read, 'row')} where the manifest says ${formatCount(rows)}`);
  }
}
