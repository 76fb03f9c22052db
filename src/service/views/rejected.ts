// Rejected rows for people to look at. fast-csv cannot tell NULL from '', which the download does.

import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { parse } from 'fast-csv';

/** The page groups no more rows than this, and shows so many at a time. */
const [MOST_ROWS, PAGE_ROWS] = [10_000, 50];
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

/** Gives the reasons, the commonest first, and a page of the rows of the one at that position. */
export async function rejectedView(path: string, { reason, page }: { reason: number; page: number }) {
  const groups = new Map<string, string[][]>();
  let [header, read]: [string[] | undefined, number] = [undefined, 0];
  // A failure destroys the last stream too, and so reaches the loop.
  const records: AsyncIterable<string[]> = pipeline(createReadStream(path), parse(), () => {});
  for await (const record of records) {
    if (!header) {
      header = record;
      continue;
    }
    const kind = kindOfReason(record[0] ?? '');
    const rows = groups.get(kind) ?? [];
    groups.set(kind, rows);
    rows.push(record.map((value, at) => (at === 0 ? value : shortened(value))));
    if (++read === MOST_ROWS) break;
  }
  const sorted = [...groups].toSorted(([, a], [, b]) => b.length - a.length);
  const others: typeof sorted = [['Other reasons', sorted.slice(MOST_REASONS).flatMap(([, rows]) => rows)]];
  const shown = sorted.length > MOST_REASONS ? [...sorted.slice(0, MOST_REASONS), ...others] : sorted;
  const rows = shown[reason]?.[1] ?? [];
  return {
    read,
    columns: header?.slice(1) ?? [],
    reasons: shown.map(([text, { length }]) => ({ text, count: length })),
    pages: Math.ceil(rows.length / PAGE_ROWS),
    rows: rows.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS),
  };
}

export type RejectedView = Awaited<ReturnType<typeof rejectedView>>;
