import { type Column, type ColumnType, findNamed } from '../core/columns.js';
import { usageError } from '../core/errors.js';
import { inPieces, mapRecords, recordOf, withLastFields } from '../csv/records.js';
import { noEffect, pick } from '../spi/option.js';
import { sharedOptions } from '../spi/options.js';
import type { Transform } from '../spi/transform.js';
import { instantText } from '../values/times.js';

const column = (name: string, type: ColumnType): Column => ({ name, type, nullable: true, audit: true });
const LOADED_AT = column('_loaded_at', { kind: 'timestamptz', precision: 6 });
const RUN_ID = column('_run_id', { kind: 'text', maxChars: 64, maxBytes: 64, noNul: true });
const FILE_NAME = column('_file_name', { kind: 'text', maxChars: 2000, maxBytes: 2000 });

/** Adds the columns that say when a row was loaded, by which run, and from which file. */
export const audit = {
  name: 'audit',
  options: pick(sharedOptions, 'audit'),
  inServer: true,
  columns(columns, _options, { ofFiles }) {
    const added = [LOADED_AT, RUN_ID, ...(ofFiles ? [FILE_NAME] : [])];
    const taken = columns.filter(({ name }) => findNamed(added, name)).map(({ name }) => name);
    if (taken.length === 0) return [...columns, ...added];
    throw usageError(
      `--audit adds "${taken[0]}", which the source has already`,
      `Give --exclude-columns ${taken.join(',')}, or keep them under other names with --rename`,
    );
  },
  plan(write, { columns: from, offer }, _options, run) {
    if (write.columns[0]?.fields) throw noEffect('--audit', 'on a table of documents');
    const constants = new Map([
      [LOADED_AT.name, instantText(Date.now())],
      [RUN_ID.name, run],
      // Only the server knows which of the path's files a row is from.
      [FILE_NAME.name, offer?.kind === 'files' ? offer.path : undefined],
    ]);
    const columns = write.columns.map((to, at) => {
      const own = from[at];
      return own?.audit ? { ...to, audit: true, constant: constants.get(own.name) } : to;
    });
    return { ...write, columns };
  },
  step({ plan }) {
    const added = plan.write.columns.filter((each) => each.audit);
    if (added.length === 0) return undefined;
    return async function* (batches) {
      for await (const batch of inPieces(batches)) {
        const ending = recordOf(added.map(({ constant }) => constant ?? batch.file ?? ''));
        yield mapRecords(batch, (bytes) => withLastFields(bytes, ending));
      }
    };
  },
} satisfies Transform;
