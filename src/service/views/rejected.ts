// Rejected rows for people to look at. fast-csv cannot tell NULL from '', which the download does.

import { parseString } from 'fast-csv';
import { batchesOfFile } from '../../csv/canonical-file.js';
import { FieldCursor } from '../../csv/fields.js';

/** The page groups no more than this, and shows so many rows at a time. */
const [MOST_ROWS, MOST_BYTES, PAGE_ROWS] = [10_000, 16e6, 50];
const [MOST_REASONS, LONGEST_VALUE] = [50, 200];

/** A reason without its place and its value, which differ from row to row. */
export function kindOfReason(reason: string): string {
  return reason
    .replace(/^.*?\b(line|row) [\d,]*\d( of chunk \d+)?[,:]? /i, '')
    .replace(/(column )?"(?:[^"\\]|\\.)*"/g, (quoted, isColumn, at, whole) =>
      isColumn || /(constraint|relation|table) $/.test(whole.slice(0, at)) ? quoted : '"…"',
    )
    .replace(/^(A row )?\("…"\) was/, 'The row was')
    .replace(/\)=\(.*?\)/g, ')=(…)')
    .replace(/\bhas [\d,]+ (bytes|characters|digits)/g, 'has … $1');
}

const shortened = (value: string) => (value.length > LONGEST_VALUE ? `${value.slice(0, LONGEST_VALUE)}…` : value);

/** The file's header, and its first records by the kind of their reason. Only the reasons become strings. */
async function groupsIn(path: string) {
  const groups = new Map<string, Buffer[]>();
  let [header, read, size]: [Buffer | undefined, number, number] = [undefined, 0, 0];
  for await (const { bytes } of batchesOfFile(path)) {
    let [start, kind] = [0, ''];
    for (const field = new FieldCursor(bytes); read < MOST_ROWS && field.next(); ) {
      if (field.column === 0) [start, kind] = [field.start, kindOfReason(field.text())];
      if (!field.endsRecord) continue;
      const record = bytes.subarray(start, field.end + 1);
      if (header) {
        const records = groups.get(kind) ?? [];
        groups.set(kind, records);
        records.push(record);
        read++;
      }
      header ??= record;
    }
    size += bytes.length;
    if (read === MOST_ROWS || size > MOST_BYTES) break;
  }
  return { header: header ?? Buffer.alloc(0), groups, read };
}

/** Gives the reasons, the commonest first, and a page of the rows of the one at that position. */
export async function rejectedView(path: string, { reason, page }: { reason: number; page: number }) {
  const { header, groups, read } = await groupsIn(path);
  const sorted = [...groups].toSorted(([, a], [, b]) => b.length - a.length);
  const others: typeof sorted = [['Other reasons', sorted.slice(MOST_REASONS).flatMap(([, records]) => records)]];
  const shown = sorted.length > MOST_REASONS ? [...sorted.slice(0, MOST_REASONS), ...others] : sorted;
  const records = shown[reason]?.[1] ?? [];
  const csv = Buffer.concat([header, ...records.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS)]);
  const [names = [], ...rows]: string[][] = await parseString(csv.toString()).toArray();
  return {
    read,
    columns: names.slice(1),
    reasons: shown.map(([text, { length }]) => ({ text, count: length })),
    pages: Math.ceil(records.length / PAGE_ROWS),
    rows: rows.map(([why = '', ...values]) => [why, ...values.map(shortened)]),
  };
}

export type RejectedView = Awaited<ReturnType<typeof rejectedView>>;
