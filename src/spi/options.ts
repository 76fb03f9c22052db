// The options that the engine reads. All others are declared by the role that they belong to.

import * as z from 'zod';
import { usageError } from '../core/errors.js';
import { parseSeconds } from '../core/units.js';
import type { Mode } from './mode.js';
import { type Given, type Parsed, under } from './option.js';
import {
  byDefault,
  listOption,
  oneOf,
  option,
  someScalar,
  someText,
  textOption,
  toggle,
  wholeNumber,
} from './option-kinds.js';

const rejectLimit = someScalar
  .pipe(z.string().regex(/^(\d+|(100|\d\d?(\.\d+)?)%)$/, 'must be a number of rows, or a share such as 0.5%'))
  .transform((given) => ({ amount: Number.parseFloat(given), percent: given.endsWith('%') }));

const percentage = someScalar
  .pipe(z.string().regex(/^(100|\d\d?(\.\d+)?)%$/, 'must be a share from 0% to 100%, such as 80%'))
  .transform(Number.parseFloat);

const growth = someScalar
  .pipe(z.string().regex(/^\d{1,6}(\.\d+)?%$/, 'must be a share such as 50% or 200%'))
  .transform(Number.parseFloat);

const seconds = someScalar
  .transform((given) => Number(given) || parseSeconds(given))
  .refine((given) => given > 0 && given <= 20 * 86_400, 'must be a duration such as 90s, 10m or 2h');

export function isTimeZone(timeZone: string): boolean {
  try {
    return !!new Intl.DateTimeFormat('en', { timeZone });
  } catch {
    return false;
  }
}

export const isServerSide = ({ method }: { method?: unknown }) => method === 'server' || method === 'server-pull';

/** For an option that needs the rows to pass through us. */
export const seesRows = (options: { method?: unknown }) =>
  isServerSide(options) && `with --method ${options.method}, under which no row passes through bulkhaul`;

export const isIncremental = ({ cursor, changes }: { cursor?: unknown; changes?: unknown }) => !!(cursor || changes);

const unsplit = ({ split }: { split?: unknown }) => split === 'none' && 'with --split none';
const quotedPair = (name: string, value: string) => `"${name.replaceAll('"', '""')}"=${value}`;
const tuning = true;
const VIA_TABLE = 'Load the file into a table, and select from there';
const zone = someText.refine(isTimeZone, 'must be a time zone such as Europe/Paris');
const split = oneOf(['auto', 'hash', 'range', 'values', 'none'], 'auto (default), range, hash, values or none', {
  check({ split, splitBy }) {
    if (split === 'values' && !splitBy)
      throw usageError('Splitting by values needs a column to take the values from', 'Give --split-by');
  },
});
const snapshot = oneOf(['auto', 'required', 'none'], 'one moment for all chunks: auto (default), required or none');
const METHODS = ['auto', 'insert', 'copy-auto', 'copy-trickle', 'copy-direct', 'server', 'server-pull'] as const;
const method = oneOf([...METHODS], `${METHODS.join(', ')}; under the last two, no row passes through bulkhaul`);

export const DEFAULT_MODE = 'create';

/** Each has an effect only where the connector or the mode lists it among its own. */
export const sharedOptions = {
  ...under('What to copy:', {
    table: textOption('<name>', "a table or view, as NAME or SCHEMA.NAME, or several tables, as 'dw.*'", {
      instead: 'To name the target table, use --into',
    }),
    exclude: listOption('<list>', "the tables to leave out of a pattern, or a table's children; names or patterns"),
    sql: textOption('<query>', 'a query, in place of --table', {
      instead: VIA_TABLE,
      check({ table }) {
        if (table) throw usageError('--table and --sql exclude each other', 'Give one of them');
      },
    }),
    sqlFile: textOption('<path>', 'a file that holds the query, in place of --sql'),
    where: textOption('<condition>', 'only the rows that meet this SQL condition', { instead: VIA_TABLE }),
    into: textOption('<name>', "the target table (default: the source's name); for a pattern, with {table} in it"),
    rename: listOption('<OLD=NEW>', "a column's name in the target; may be repeated", {
      pair: quotedPair,
    }),
  }),
  ...under('Shaping:', {
    derive: listOption(
      '<NAME=EXPR>',
      "add or replace a column, by an expression in the source's SQL; may be repeated",
      {
        pair: quotedPair,
      },
    ),
    type: listOption('<COLUMN=TYPE>', "a new column's type, such as zip=text or price=decimal(12,2); may be repeated", {
      pair: (name, value) => `${name}=${value}`,
    }),
    audit: toggle('add the columns _loaded_at, _run_id, and for files _file_name'),
  }),
  ...under('Mode:', {
    key: listOption('<list>', 'the columns that identify a row', { instead: 'Use --mode merge' }),
    deleteMissing: toggle('in a merge, also remove the keys that the source no longer has'),
    softDelete: toggle('set _deleted_at in place of a delete, and clear it if the key returns', {
      instead: 'Use --mode merge with --delete-missing, or --mode delete-keys',
    }),
  }),
  ...under('Incremental loads:', {
    cursor: textOption('<column>', "read only the rows from the last load's highest value on"),
    changes: toggle("merge only the rows that have changed since the last load, by the source's own order of commits", {
      implies: ({ mode }) => (mode === DEFAULT_MODE ? { mode: 'merge' } : {}),
      excludes: ['cursor', 'valuesFrom', 'valuesSql'],
      instead: 'It needs a table of a database as the source, and --mode merge or history',
    }),
  }),
  ...under('Splitting:', {
    splitBy: listOption('<list>', 'the columns or expressions to split by', { idle: unsplit }),
    valuesSql: textOption('<query>', 'read only the values that a query gives'),
  }),
  ...under('Loading:', {
    workSchema: textOption('<name>', "where staging, receipts and the log go (default: the target's schema)"),
  }),
  ...under('Lakes:', {
    rawTable: textOption('<name>', 'append the records to this table as text, then merge --into from it on --key'),
  }),
  ...under('Runs:', {
    queue: textOption('<url>', 'a Redis from which `bulkhaul worker` processes take the chunks', { tuning }),
  }),
};

export const checkOptions = under('Checks before the publish:', {
  notNull: listOption('<list>', 'no row may have NULL in these columns', { tuning }),
  minRows: wholeNumber(0, Number.MAX_SAFE_INTEGER, 'the load must bring at least this many rows', { tuning }),
  maxGrowth: option(growth, '<share>', 'by how much the rows of a table or slice may grow, such as 50%', { tuning }),
});

/** Every load takes these. */
export const commonOptions = {
  source: { schema: someText, value: '', help: '' },
  target: { schema: someText, value: '', help: '' },
  state: textOption('', '', { tuning }),
  /** What a job's run takes for today. Every resume has the same. */
  runDate: textOption('', '', { tuning }),
  ...under('What to copy:', {
    columns: listOption('<list>', 'only these columns, in this order'),
    excludeColumns: listOption('<list>', "all columns but these; names, or patterns such as '*_secret'"),
    enableRowSecurity: toggle('read only the rows and values that the policies of the source show this user'),
  }),
  ...under('Mode:', {
    maxShrink: option(
      percentage,
      '<share>',
      'how many of its rows a table or slice of 1,000 or more may lose (default: 50%)',
      { tuning },
    ),
    allowEmpty: byDefault(false, toggle('let an empty source replace a target that has rows', { tuning })),
  }),
  ...checkOptions,
  ...under('Splitting:', {
    split: byDefault('auto', split),
    chunks: wholeNumber(1, 10_000, 'how many chunks (default: by size, and a multiple of --parallel)', {
      tuning,
      idle: unsplit,
    }),
    parallel: wholeNumber(1, 256, 'how many chunks at a time (default: the cores, from 2 to 4)', { tuning }),
    snapshot: byDefault('auto', snapshot),
    snapshotScope: oneOf(
      ['run', 'table'],
      "run (default): one moment for all of a source's tables; table: one for each",
      { tuning },
    ),
  }),
  ...under('Loading:', {
    method: byDefault('auto', method),
    maxRejects: option(rejectLimit, '<n>', 'how many bad rows to set aside, or a share such as 0.5% (default: 0)', {
      tuning,
      idle: seesRows,
    }),
    rejectsDir: textOption('<dir>', 'where their file goes (default: in the state folder)', { tuning }),
    retries: byDefault(3, wholeNumber(0, 100, 'how often to try again after a passing fault (default: 3)', { tuning })),
    timeout: byDefault(3600, option(seconds, '<time>', 'how long a server may stay silent (default: 1h)', { tuning })),
    verify: toggle('read staging back, and compare it with what was read, before the publish', {
      idle: seesRows,
      instead: 'Run bulkhaul verify afterwards',
    }),
  }),
  ...under('Lakes:', { timezone: option(zone, '<name>', "the zone in which it is today (default: this machine's)") }),
  ...under('Runs:', {
    dryRun: byDefault(false, toggle('print the plan with its reasons, and write nothing', { tuning })),
    maxSessions: wholeNumber(1, 10_000, 'the most connections at a time, to source and target together', { tuning }),
  }),
};

type EngineOptions = typeof commonOptions & typeof sharedOptions;

/** As the user gave them. Those of the roles are among them too. */
export type GivenOptions = Given<EngineOptions> & { source: string; target: string; mode?: string | undefined };

/** Checked, and with their defaults. A role that reads its own declares `Options & Parsed<typeof ownOptions>`. */
export type Options = Parsed<EngineOptions> & { mode: Mode };
