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
const split = oneOf(
  ['auto', 'hash', 'range', 'values', 'none'],
  'how to cut the source into chunks: auto, range, hash, values or none (default: auto)',
  {
    check({ split, splitBy }) {
      if (split === 'values' && !splitBy)
        throw usageError('Splitting by values needs a column to take the values from', 'Give --split-by');
    },
  },
);
const snapshot = oneOf(
  ['auto', 'required', 'none'],
  'auto: read from a snapshot if the source has one; required: fail without one; none: use no snapshot (default: auto)',
);
const METHODS = ['auto', 'insert', 'copy-auto', 'copy-trickle', 'copy-direct', 'server', 'server-pull'] as const;
const method = oneOf(
  [...METHODS],
  `how to load: ${METHODS.join(', ')}; under the last two, the servers move the rows themselves (default: auto)`,
);

export const DEFAULT_MODE = 'create';

/** Each has an effect only where the connector or the mode lists it among its own. */
export const sharedOptions = {
  ...under('What to copy:', {
    table: textOption('<name>', "a table or view, as NAME or SCHEMA.NAME, or a pattern such as 'dw.*'", {
      instead: 'To name the target table, use --into',
    }),
    exclude: listOption('<list>', 'tables to leave out of a pattern, or child tables to leave out of their parent'),
    sql: textOption('<query>', 'a query, in place of --table', {
      instead: VIA_TABLE,
      check({ table }) {
        if (table) throw usageError('--table and --sql exclude each other', 'Give one of them');
      },
    }),
    sqlFile: textOption('<path>', 'a UTF-8 file of up to 1 MB that holds the query'),
    where: textOption('<condition>', "only the rows that meet this condition, in the source's SQL", {
      instead: VIA_TABLE,
    }),
    into: textOption(
      '<name>',
      "the target table; for a pattern, a name with {table} in it (default: the source's name)",
    ),
    rename: listOption('<OLD=NEW>', 'give a column another name in the target; may be repeated', {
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
    type: listOption(
      '<COLUMN=TYPE>',
      'the type of a new column, such as zip=text or price=decimal(12,2); may be repeated',
      {
        pair: (name, value) => `${name}=${value}`,
      },
    ),
    audit: toggle('add the columns _loaded_at, _run_id, and for files _file_name'),
  }),
  ...under('Mode:', {
    key: listOption('<list>', 'the columns that identify a row', { instead: 'Use --mode merge' }),
    deleteMissing: toggle('in a merge or history, also delete the rows whose key is no longer in the source'),
    softDelete: toggle('keep deleted rows, and mark them with the time in _deleted_at', {
      instead: 'Use --mode merge with --delete-missing, or --mode delete-keys',
    }),
  }),
  ...under('Incremental loads:', {
    cursor: textOption(
      '<column>',
      'a column that rises with every write, such as updated_at; each load then reads only what is new',
    ),
    changes: toggle("merge only the rows that changed since the last load, by the source's own record of commits", {
      implies: ({ mode }) => (mode === DEFAULT_MODE ? { mode: 'merge' } : {}),
      excludes: ['cursor', 'valuesFrom', 'valuesSql'],
      instead: 'It needs a table of a database as the source, and --mode merge or history',
    }),
  }),
  ...under('Splitting:', {
    splitBy: listOption('<list>', 'the columns or expressions to split by', { idle: unsplit }),
    valuesSql: textOption('<query>', 'with --split values, read only the rows whose value this query returns'),
  }),
  ...under('Loading:', {
    workSchema: textOption('<name>', "the schema for staging tables and bulkhaul_log (default: the target's schema)"),
  }),
  ...under('Lakes:', {
    rawTable: textOption(
      '<name>',
      "first append the files' records to this table as text, then merge them into --into by --key",
    ),
  }),
  ...under('Runs:', {
    queue: textOption('<url>', 'hand the chunks to workers through this Redis', { tuning }),
  }),
};

export const checkOptions = under('Checks before the publish:', {
  notNull: listOption('<list>', 'fail if a loaded row has NULL in one of these columns', { tuning }),
  minRows: wholeNumber(0, Number.MAX_SAFE_INTEGER, 'fail if the load brings fewer rows', { tuning }),
  maxGrowth: option(growth, '<share>', 'fail if the target would grow by more than this share, such as 50%', {
    tuning,
  }),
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
    enableRowSecurity: toggle('accept a source or target with row security, and work with what this user can see'),
  }),
  ...under('Mode:', {
    maxShrink: option(
      percentage,
      '<share>',
      'refuse a load that removes more than this share of a target of 1,000 rows or more (default: 50%)',
      { tuning },
    ),
    allowEmpty: byDefault(false, toggle('let an empty source replace a target that has rows', { tuning })),
  }),
  ...checkOptions,
  ...under('Splitting:', {
    split: byDefault('auto', split),
    chunks: wholeNumber(1, 10_000, 'how many chunks to cut (default: chosen by size)', {
      tuning,
      idle: unsplit,
    }),
    parallel: wholeNumber(1, 256, 'how many chunks to copy at a time (default: one for each core, from 2 to 4)', {
      tuning,
    }),
    snapshot: byDefault('auto', snapshot),
    snapshotScope: oneOf(
      ['run', 'table'],
      'run: one snapshot for all tables of a source; table: one for each table (default: run)',
      { tuning },
    ),
  }),
  ...under('Loading:', {
    method: byDefault('auto', method),
    maxRejects: option(
      rejectLimit,
      '<n>',
      'how many bad rows may be set aside in a file, as a number or a share such as 0.5% (default: 0)',
      {
        tuning,
        idle: seesRows,
      },
    ),
    rejectsDir: textOption('<dir>', 'the folder for the file of rejected rows (default: in the state folder)', {
      tuning,
    }),
    retries: byDefault(
      3,
      wholeNumber(0, 100, 'how often to retry a chunk after a lost connection, a timeout or the like (default: 3)', {
        tuning,
      }),
    ),
    timeout: byDefault(
      3600,
      option(seconds, '<time>', 'how long to wait for a server that sends nothing (default: 1h)', { tuning }),
    ),
    verify: toggle("before the publish, read the staged rows back and compare them with the source's", {
      idle: seesRows,
      instead: 'Run bulkhaul verify afterwards',
    }),
  }),
  ...under('Lakes:', {
    timezone: option(
      zone,
      '<name>',
      "the time zone that decides which day is today in a dated path (default: this machine's)",
    ),
  }),
  ...under('Runs:', {
    dryRun: byDefault(false, toggle('print the plan with its reasons, and write nothing', { tuning })),
    maxSessions: wholeNumber(
      1,
      10_000,
      'the most connections at a time, to source and target together (default: 20 in a job or pattern, else no limit)',
      { tuning },
    ),
  }),
};

type EngineOptions = typeof commonOptions & typeof sharedOptions;

/** As the user gave them. Those of the roles are among them too. */
export type GivenOptions = Given<EngineOptions> & { source: string; target: string; mode?: string | undefined };

/** Checked, and with their defaults. A role that reads its own declares `Options & Parsed<typeof ownOptions>`. */
export type Options = Parsed<EngineOptions> & { mode: Mode };
