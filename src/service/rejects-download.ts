import { pipeline, type Readable } from 'node:stream';
import { stringify } from 'csv-stringify';
import { batchesOfFile } from '../csv/canonical-file.js';
import { rowsOf } from '../csv/fields.js';

const NEGATIVE_NUMBER = /^-\d+(\.\d+)?$/;

async function* recordsIn(path: string): AsyncGenerator<(string | null)[]> {
  for await (const batch of batchesOfFile(path)) yield* rowsOf(batch);
}

/** A file of rejects in which no value is a formula: a browser hands a download straight to a spreadsheet. */
export function forSpreadsheets(path: string): Readable {
  const csv = stringify({
    escape_formulas: true,
    cast: { string: (value) => (NEGATIVE_NUMBER.test(value) ? { value, escape_formulas: false } : value) },
    // Quotes tell the empty string from NULL.
    quoted_match: /^$/,
  });
  // A failure destroys the last stream too, whose reader reports it.
  return pipeline(recordsIn(path), csv, () => {});
}
