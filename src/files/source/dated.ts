// Paths such as lake/{yyyy}/{MM}/{dd}/*.csv, which stand for one glob a day.

import { addDays, dayAt } from '../../core/days.js';
import { usageError } from '../../core/errors.js';
import { inParallel } from '../../core/promises.js';
import { noEffect, refuseUntaken } from '../../spi/option.js';
import { type FileOptions, windowOptions } from '../options.js';
import type { Store, StoredFile } from '../stores/store.js';

const PLACEHOLDER = /\{(yyyy|MM|dd)\}/g;
const LISTED_AT_ONCE = 8;

/** Both days are included, as YYYY-MM-DD. */
export interface DayWindow {
  first: string;
  last: string;
}

/** `chosen` says that a name or a glob picked the file, which did not just lie in a folder. */
export type DatedFile = StoredFile & { day?: string; chosen?: boolean };

/** Undefined for a path that has no date in it. */
export function windowOf(path: string, options: FileOptions): DayWindow | undefined {
  const { filesDays, filesSince, timezone, runDate } = options;
  if (!/\{(yyyy|MM|dd)\}/i.test(path)) {
    refuseUntaken(options, windowOptions, {}, () => ['on a path without a date', 'Put {yyyy}, {MM} and {dd} in it']);
    return undefined;
  }
  const rest = path.replace(PLACEHOLDER, '');
  if (/\{(yyyy|MM|dd)\}/i.test(rest) || !path.includes('{yyyy}') || (path.includes('{dd}') && !path.includes('{MM}')))
    throw usageError(
      'The date in the path is incomplete',
      'Write {yyyy}, {MM} and {dd}, with exactly those upper-case and lower-case letters',
    );
  if (options.deleteMissing && !options.rawTable)
    throw noEffect('--delete-missing', 'on dated folders, of which only new files are read', 'Add --raw-table');
  const last = runDate ?? dayAt(Date.now(), timezone);
  const first = filesSince ?? (filesDays && addDays(last, 1 - filesDays));
  if (!first)
    throw usageError('A path with {yyyy} in it needs a range of days to read', 'Give --files-days or --files-since');
  if (first > last) throw usageError(`--files-since ${first} is after today, ${last}`, 'Check it, and --timezone');
  if (first < '1900') throw usageError(`--files-since ${first} is too long ago`, 'Give a later date');
  return { first, last };
}

/** A path without {dd} is listed once a month, and its files have the month's first day. */
export async function listDated(
  store: Store,
  path: string,
  { first, last }: DayWindow,
  signal: AbortSignal,
): Promise<DatedFile[]> {
  const globs = new Map<string, string>();
  for (let day = first; day <= last; day = addDays(day, 1)) {
    const [yyyy, MM, dd] = day.split('-');
    const glob = path.replace(PLACEHOLDER, (_, part: 'yyyy' | 'MM' | 'dd') => String({ yyyy, MM, dd }[part]));
    globs.set(glob, `${yyyy}-${path.includes('{MM}') ? MM : '01'}-${path.includes('{dd}') ? dd : '01'}`);
  }
  const lists = await inParallel([...globs], LISTED_AT_ONCE, signal, async ([glob, day]) => {
    const one = await store.find(glob);
    const inFolder = one ? undefined : await store.list(glob, signal);
    const found = one ? [one] : (inFolder ?? (await store.match(glob, signal)));
    return found.map((file) => ({ ...file, day, chosen: !inFolder }));
  });
  const files = lists.flat();
  checkOneDayEach(files);
  return files;
}

/** A file that the globs of two days match would be loaded twice, and has no certain date. */
function checkOneDayEach(files: DatedFile[]): void {
  const days = new Map<string, string | undefined>();
  for (const { name, day } of files) {
    if (days.has(name))
      throw usageError(
        `${name} matches both ${days.get(name)} and ${day}`,
        'Replace the wildcards around the date with the exact text',
      );
    days.set(name, day);
  }
}
