// `--table 'dw.*'` stands for one load of each table that matches.
import { BulkhaulError, usageError } from '../core/errors.js';
import { type CopyOptions, refuseOptions } from '../core/options.js';
import type { TableName } from '../core/plan.js';
import { parseTableName, quoteName, showTable } from '../statements/quoting.js';
import { sqlFile } from '../statements/sql-file.js';
import { withSession } from '../tables/database.js';
import { isFiles, openSourceDatabase } from './connectors.js';
import { type Entry, entryOf } from './entry.js';
import { Job } from './job.js';

const OUR_TABLES = /^bulkhaul_(log$|control$|staging_)/i;

/** Within double quotes, a star is a star. */
export const isPattern = (table: string | undefined) => /[*?]/.test(table?.replace(/"[^"]*"/g, '') ?? '');

function matches(pattern: string, name: string): boolean {
  const source = pattern.replace(/[^*?]/gu, (letter) => `\\u{${letter.codePointAt(0)?.toString(16)}}`);
  return new RegExp(`^${source.replaceAll('*', '.*').replaceAll('?', '.')}$`, 'isu').test(name);
}

/** Refuses a pattern whose tables would all go to one place, and `--exclude` without a pattern. */
export function checkPattern(job: Job): void {
  const { table, into } = job.options;
  if (!isPattern(table)) {
    refuseOptions(job.options, ['exclude'], 'without a pattern in --table');
    return;
  }
  if (isFiles(job.addresses.source)) return;
  const toFiles = isFiles(job.addresses.target);
  const place = toFiles ? job.given.target : into;
  if (place === undefined || place.includes('{table}')) return;
  throw usageError(
    `Every table of ${table} would go to one place`,
    `Put {table} in ${toFiles ? 'the target' : '--into'}`,
  );
}

async function listMatching(job: Job, signal: AbortSignal): Promise<(TableName & { visible: boolean })[]> {
  const { options, addresses } = job;
  const database = await openSourceDatabase(addresses.source, options);
  const sql = sqlFile(`${addresses.source.kind}/tables.sql`);
  const rows = await withSession(database, signal, (session) => session.query(sql)).finally(() => database.close?.());
  const all = rows.map(([schema, name, visible]) => ({
    schema: String(schema),
    name: String(name),
    visible: /^t/.test(visible ?? ''),
  }));
  const wanted = parseTableName(String(options.table), '--table');
  const excluded = (options.exclude ?? [])
    .flatMap((item) => item.match(/(?:"[^"]*"|[^,])+/g) ?? [])
    .map((item) => parseTableName(item, '--exclude'));
  const found = all.filter(
    ({ schema, name, visible }) =>
      (wanted.schema === undefined ? visible : matches(wanted.schema, schema)) &&
      matches(wanted.name, name) &&
      !OUR_TABLES.test(name) &&
      !excluded.some((each) => matches(each.schema ?? '*', schema) && matches(each.name, name)),
  );
  if (found.length > 0) return found.toSorted((a, b) => (showTable(a) < showTable(b) ? -1 : 1));
  const details = {
    code: 'table_not_found',
    side: 'source',
    remedy: "Check the pattern, and the user's rights",
  } as const;
  throw new BulkhaulError(`No table of ${database.shown} matches ${options.table}`, details);
}

const spell = (part: string) => (/[."*?]|^\s|\s$/.test(part) ? quoteName(part) : part);

function optionsFor({ given }: Job, { schema = '', name }: TableName): CopyOptions {
  const fill = (text: string, encode: (part: string) => string) =>
    text.replace(/(?<!\$)\{(table|schema)\}/g, (_, part) => encode(part === 'table' ? name : schema));
  const template = given.into === undefined ? undefined : parseTableName(given.into, '--into');
  const into =
    template &&
    [template.schema ?? [], template.name]
      .flat()
      .map((part) => spell(fill(part, String)))
      .join('.');
  // A table's name must not lead out of the folder, or be taken for a variable.
  const inPath = (part: string) =>
    part.replace(/^\.|[/\\%$:?#@\p{Cc}]/gu, (letter) => `%${Buffer.from(letter).toString('hex').toUpperCase()}`);
  return {
    ...given,
    table: `${spell(schema)}.${spell(name)}`,
    into,
    exclude: undefined,
    target: fill(given.target, inPath),
  };
}

/**
 * Puts each pattern's first table in its place and the others at the end, so that positions which a resumed run has
 * recorded stay as they are. A table that another entry loads into the same place is left to that entry.
 */
export async function expandPatterns(given: Entry[], signal: AbortSignal, claimed: Job[] = []): Promise<Entry[]> {
  const entries = [...given];
  const taken = new Set([...given.map(({ job }) => job), ...claimed].map((job) => job.route));
  for (const [position, { job }] of given.entries()) {
    const { source } = job.addresses;
    if (!isPattern(job.options.table) || isFiles(source)) continue;
    try {
      const jobs = (await listMatching(job, signal)).map((table) => {
        const name = showTable(table.visible && !job.options.table?.includes('.') ? { name: table.name } : table);
        return new Job(
          { ...optionsFor(job, table), ...(name === table.name && { table: spell(name) }) },
          { ...job.role, name, order: position },
        );
      });
      const twice = jobs.find(({ route }, at) => jobs.findIndex((other) => other.route === route) !== at);
      if (twice)
        throw usageError(`${twice.role.name} and another table would go to one place`, 'Put {schema} beside {table}');
      const [first, ...rest] = jobs.filter(({ route }) => !taken.has(route)).map(entryOf);
      if (!first) throw usageError(`Other entries load every table of ${job.options.table}`, 'Remove this one');
      const added = rest.map((_, at) => entries.length + at);
      entries[position] = first;
      entries.push(...rest);
      for (const { route } of jobs) taken.add(route);
      for (const { job: later, record } of entries) {
        if (!later.role.after?.includes(position)) continue;
        later.role.after = [...later.role.after, ...added];
        record.task.after = later.role.after;
      }
    } catch (error) {
      job.failure = error;
    }
  }
  return entries;
}
