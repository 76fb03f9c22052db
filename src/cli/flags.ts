// The flags of each command, from the declarations. Values stay strings here: the library checks them.

import { type Command, Option as Flag, InvalidArgumentError } from 'commander';
import { previewOptions } from '../app/preview.js';
import { filesIn } from '../app/verify-options.js';
import { flagName, type OptionRules, type OptionSet } from '../spi/option.js';
import { sharedOptions } from '../spi/options.js';
import { declaredOptions } from '../spi/parse-options.js';
import '../app/registry.js';

/** An option by its name, with other help where a command means something else by it. Or a flag that is the command's own. */
type ListedFlag = string | [nameOrFlag: string, help: string];

const REQUIRED: Record<string, string> = { worker: '--queue', ddl: '--for' };

function byHeading(declared: OptionSet): Record<string, ListedFlag[]> {
  const groups: Record<string, ListedFlag[]> = {};
  for (const [name, { heading }] of Object.entries(declared))
    if (heading) groups[heading] = [...(groups[heading] ?? []), name];
  return groups;
}

function groupsOf(command: string, declared: OptionSet): Record<string, ListedFlag[]> {
  const all = byHeading(declared);
  const reading = ['table', 'sql', 'sqlFile', 'where', 'columns', 'excludeColumns', 'rename', 'enableRowSecurity'];
  const shaping = all['Shaping:'] ?? [];
  const files = ['filesDays', 'filesSince', 'timezone', ...(all['Files in:'] ?? [])];
  const groups: Record<string, Record<string, ListedFlag[]>> = {
    copy: all,
    run: {
      'What to run:': [
        ['--only <name...>', 'run only these entries, without those named in their after; with commas, or repeated'],
        ['--var <NAME=VALUE...>', "a value for one of the file's vars; may be repeated"],
        [
          '--set <KEY=VALUE...>',
          'change a key for this run, as KEY or ENTRY.KEY; an empty value removes it; may be repeated',
        ],
      ],
      'Dates:': [
        ['--date <date>', "the run's date (default: today, in the schedule's zone)"],
        ['--until <date>', 'backfill: make one run for each day from --date to this one'],
      ],
      'How to run it:': ['dryRun', 'snapshotScope', 'maxSessions', 'queue'],
    },
    resume: {
      'Secrets, which are not saved with a run:': [
        ['--source <address>', "the run's source, if its password was typed in the address"],
        ['--target <address>', "the run's target, if its password was typed in the address"],
        ['--var <NAME=VALUE...>', 'repeat a secret --var of the stopped run'],
        ['--set <KEY=VALUE...>', 'repeat a secret --set of the stopped run'],
      ],
      'What may differ from the run:': ['parallel', 'maxRejects', 'maxShrink', 'retries', 'timeout', 'queue'],
    },
    runs: {
      'Which runs:': [
        ['--job <name>', 'only the runs of this job, or the copies of this table'],
        ['--failed', 'only the runs that failed or were interrupted'],
      ],
    },
    worker: {
      'Worker:': [
        ['queue', 'the Redis, as rediss://:password@host:6379 or env:NAME'],
        'parallel',
        ['--lock-timeout <time>', 'how long this worker may be silent before its chunks go to others (default: 30s)'],
      ],
    },
    verify: {
      'What to compare:': [
        ['table', "the source's table or view, as NAME or SCHEMA.NAME, or several, as 'dw.*'"],
        ['where', 'only the rows that meet this SQL condition, in the target too if it is a database'],
        'exclude',
        'into',
        ['key', 'the columns that identify a row, to get sample keys of the rows that differ'],
        ...['sql', 'sqlFile', 'columns', 'excludeColumns', 'rename'],
      ],
      'How the copy shaped the rows (every other flag of copy is accepted too):': [
        ...shaping,
        'fillNulls',
        'unknownMember',
        'mode',
        'softDelete',
      ],
      'A job file:': [
        ['--only <name...>', 'only these entries'],
        ['--var <NAME=VALUE...>', 'a --var that the run was given'],
        ['--set <KEY=VALUE...>', 'a --set that the run was given'],
        ['--date <date>', "the run's date (default: today)"],
      ],
      'Reading a database:': [
        ['split', 'how to cut each side into chunks: auto, range, hash or none (default: auto)'],
        ['enableRowSecurity', 'compare only what the policies of each side show this user'],
        ...['chunks', 'parallel', 'snapshot'],
      ],
      'Reading a CSV source, or a CSV target if the source is none:': Object.keys(filesIn()),
      'A CSV target, as copy wrote it:': [
        'outDelimiter',
        'outDecimalSeparator',
        ['outNull', 'the text that means NULL (default: an empty field)'],
        ['--no-out-header', 'the file has no header line, so columns match by position'],
      ],
    },
    ddl: {
      'What to describe:': [
        ['--for <dialect>', 'the database: vertica, snowflake, postgres or duckdb'],
        ...reading,
        'exclude',
        'into',
      ],
      'Shaping:': [...shaping, 'key', 'mode', 'softDelete'],
      'Layout, for a column store:': ['orderBy', 'segmentBy', 'partitionBy'],
      'A raw table, a typed table and their MERGE:': ['rawTable'],
      'Files:': files,
    },
    preview: {
      'How much to show:': [['--limit <n>', 'how many rows to show, up to 10,000 (default: 10)']],
      ...byHeading({
        ...previewOptions(),
        table: { ...sharedOptions.table, help: 'a table or view, as NAME or SCHEMA.NAME' },
      }),
    },
    init: {
      'What to write:': [
        ['table', "the tables, by name or as a pattern such as 'sales.*' (default: all)"],
        ['exclude', 'the tables to leave out; names or patterns'],
        ['into', "the target tables, with {table} in it (default: the source's names)"],
        ['--out <file>', 'the job file, which must not exist (default: job.yaml)'],
      ],
    },
    serve: {
      'Service:': [
        ['--host <address>', 'where to listen (default: 127.0.0.1)'],
        ['--port <n>', 'the port, or 0 for any free one (default: 8470)'],
        ['--allow-host <names>', 'further names by which it is reached, with commas between'],
        ['--keep-days <n>', 'how long runs and their rejects are kept (default: 90)'],
      ],
    },
    doctor: {
      'What to test:': [
        ['workSchema', "where the scratch tables go (default: that of --into, else the user's own)"],
        ['into', 'also check the rights to load this table, which is not changed'],
        ['timeout', 'how long the server may stay silent (default: 1m)'],
      ],
      'For a bug report:': [
        ['--report <file>', "write each statement and the server's answer, without names or addresses"],
      ],
    },
  };
  return groups[command] ?? {};
}

function flagFor(
  spelling: string,
  help: string,
  { repeatable = spelling.endsWith('...>'), grouped }: OptionRules = {},
): Flag {
  const flag = new Flag(spelling.replace('...>', '>').trim(), help);
  if (repeatable) return flag.argParser((value, earlier: unknown[] = []) => [...earlier, grouped ? [value] : value]);
  if (!flag.required) return flag;
  return flag.argParser((value, earlier) => {
    if (earlier !== undefined) throw new InvalidArgumentError('The option was given twice.');
    return value;
  });
}

export function addFlags(command: Command): void {
  const declared = declaredOptions();
  const groups = groupsOf(command.name(), declared);
  // A copy is verified by the same command line.
  const unlisted = command.name() === 'verify' ? Object.values(byHeading(declared)).flat() : [];
  for (const [heading, listed] of [...Object.entries(groups), ['', unlisted] as const]) {
    for (const [name = '', own] of listed.map((item) => [item].flat())) {
      const { value = '', help = '', off, ...rules } = declared[name] ?? {};
      const flags = [
        ...((own ?? help)
          ? [flagFor(name.startsWith('--') ? name : `${flagName(name)} ${value}`, own ?? help, rules)]
          : []),
        ...(off ? [new Flag(flagName(name, false), off)] : []),
      ];
      for (const flag of flags.filter(({ long }) => !command.options.some((other) => other.long === long)))
        command.addOption(
          (heading ? flag.helpGroup(heading) : flag.hideHelp()).makeOptionMandatory(
            flag.long === REQUIRED[command.name()],
          ),
        );
    }
  }
}
