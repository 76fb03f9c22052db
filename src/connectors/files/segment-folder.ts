// Reads a folder of our own segments, trusting nothing that its manifest can confirm.

import { basename } from 'node:path';
import { text } from 'node:stream/consumers';
import { type Column, parseTypeName } from '../../core/columns.js';
import { type BulkhaulError, sourceError } from '../../core/errors.js';
import { totalRows } from '../../core/guards.js';
import { formatCount, plural } from '../../core/units.js';
import { reading } from '../../files/disk.js';
import { InputFile } from '../../files/input-file.js';
import type { OutputOptions } from '../../files/options.js';
import { MANIFEST_NAME, type Manifest, parseManifest } from '../../files/staging/manifest.js';
import { outputFor } from '../../files/staging/outputs.js';
import { findMarker, inFolder, storeFor } from '../../files/stores/index.js';
import { type Store, sha256Of } from '../../files/stores/store.js';
import type { Batch } from '../../spi/batch.js';
import type { SegmentEntry } from '../../spi/format.js';

/** A manifest, and its files as they were found, by name. */
export interface SegmentFolder extends Manifest {
  inputs: Map<string, InputFile>;
  store: Store;
}

export async function isSegmentFolder(path: string): Promise<boolean> {
  return path !== '-' && !!(await findMarker(await storeFor(path), path, MANIFEST_NAME));
}

function damaged(problem: string): BulkhaulError {
  return sourceError('bad_segment', problem, 'Fetch or export the folder again');
}

/** Gives the manifest once each file that it lists is there, at the right size. */
export async function openManifest(folder: string, signal: AbortSignal): Promise<SegmentFolder> {
  const store = await storeFor(folder);
  const path = inFolder(folder, MANIFEST_NAME);
  const present = new Map(
    (await reading(folder, () => store.list(folder)))?.map((file) => [basename(file.name), file]),
  );
  const stored = present.get(MANIFEST_NAME);
  if (!stored) throw damaged(`${path} is missing`);
  const written = await reading(path, async () => text(await store.read(stored, { start: 0 }, signal)));
  const manifest = parseManifest(written, path, 'source');
  const listed = totalRows(manifest.files);
  if (listed !== manifest.rows)
    throw damaged(`${path} gives ${plural(manifest.rows, 'row')}, but its files add up to ${formatCount(listed)}`);
  const inputs = new Map<string, InputFile>();
  for (const { name, bytes } of manifest.files) {
    const file = inFolder(folder, name);
    const found = present.get(name);
    if (!found) throw damaged(`${file} is in the manifest, but is missing`);
    if (found.size !== bytes)
      throw damaged(`${file} has ${plural(found.size, 'byte')} where the manifest says ${formatCount(bytes)}`);
    inputs.set(name, new InputFile(store, found, file));
  }
  return { ...manifest, inputs, store };
}

/** A file's checksum is checked before any of its rows is given out. */
export async function* readSegments(
  { store, inputs, csv, format = 'csv', columns }: SegmentFolder,
  files: SegmentEntry[],
  signal: AbortSignal,
): AsyncGenerator<Batch> {
  const output = await outputFor(format);
  const typed = columns.map((column): Column => ({ ...column, type: parseTypeName(column.type) ?? { kind: 'text' } }));
  const options = { outDelimiter: csv?.delimiter, outNull: csv?.null, outHeader: csv?.header } as OutputOptions;
  for (const { name, rows, sha256 } of files) {
    const file = inputs.get(name) as InputFile;
    const path = file.shown;
    if ((await reading(path, () => sha256Of(store, file.stored, signal))) !== sha256)
      throw damaged(`${path} does not have the sha256 that the manifest gives`);
    let read = 0;
    for await (const batch of output.read(file, typed, { options }, signal)) {
      read += batch.rows;
      yield { ...batch, file: file.stored.name };
    }
    if (read !== rows) throw damaged(`${path} has ${plural(read, 'row')} where the manifest says ${formatCount(rows)}`);
  }
}
