import * as z from 'zod';
import { type Column, typeName } from '../../core/columns.js';
import { BulkhaulError, checkVersion, type Side } from '../../core/errors.js';
import { totalRows } from '../../core/guards.js';
import type { SegmentEntry } from '../../spi/format.js';

export const MANIFEST_NAME = 'manifest.json';
export const SEGMENT_NAME = /^part-[\w-]+\.(csv\.gz|jsonl\.gz|parquet)$/;

const count = z.int().nonnegative();

const contents = {
  run: z.string().optional(),
  columns: z.array(z.object({ name: z.string(), type: z.string(), nullable: z.boolean() })),
  rows: count,
  // Replacing an export deletes these, so a name must not be able to point anywhere else.
  files: z.array(z.object({ name: z.string().regex(SEGMENT_NAME), rows: count, bytes: count, sha256: z.string() })),
};
const csvStyle = z.object({
  delimiter: z.string().refine((delimiter) => Buffer.byteLength(delimiter) === 1),
  null: z.string(),
  header: z.boolean(),
});

/** CSV stays at version 1, so that every release reads it. */
const schema = z.union([
  z.object({ version: z.literal(1), csv: csvStyle, ...contents }),
  z.object({ version: z.literal(2), format: z.enum(['parquet', 'jsonl']), ...contents }),
]);

export type WrittenStyle = z.infer<typeof csvStyle>;
export type Manifest = z.infer<z.ZodObject<typeof contents>> & { version: number; csv?: WrittenStyle; format?: string };

export function manifestText(
  run: string,
  columns: Column[],
  csv: WrittenStyle,
  files: SegmentEntry[],
  format = 'csv',
): string {
  const manifest: Manifest = {
    version: format === 'csv' ? 1 : 2,
    run,
    columns: columns.map(({ name, type, nullable }) => ({ name, type: typeName(type), nullable })),
    ...(format === 'csv' ? { csv: { delimiter: csv.delimiter, null: csv.null, header: csv.header } } : { format }),
    rows: totalRows(files),
    files,
  };
  return `${JSON.stringify(manifest, null, 2)}\n`;
}

/** Throws for anything but a manifest of ours. */
export function parseManifest(text: string, path: string, side: Side): Manifest {
  let found: { version?: unknown; files?: unknown } | undefined;
  try {
    found = JSON.parse(text);
  } catch {}
  if (typeof found?.version === 'number' && found.files && 'rows' in found) checkVersion(path, found.version, 2, side);
  const { data } = schema.safeParse(found);
  if (data) return data;
  const remedy =
    side === 'source'
      ? 'Name a folder that bulkhaul exported, or its files with a quoted glob'
      : 'Use another folder, or move that file away';
  throw new BulkhaulError(`${path} is not a manifest that bulkhaul wrote`, { code: 'foreign_manifest', side, remedy });
}
