#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { Command, CommanderError, Option } from 'commander';
import { hideSecrets, messageOf } from '../core/errors.js';
import { isLogin, refuseLogin } from '../core/logins.js';

// Only the parser is loaded up front, so that --help is instant.

const EXAMPLES = `
Addresses:
  vertica://user:password@host:5433/db   postgres://user:password@host/db
  mysql://user:password@host/db          duckdb:PATH
  env:NAME      the address in that environment variable
  data.csv      one file, also .csv.gz, .parquet or .jsonl, or - for standard input or output
  'in/*.csv'    several files, by a quoted glob or their folder; also .tsv, .parquet and .jsonl
  folder/       as a target, gzip segments and their manifest

Examples:
  bulkhaul copy env:SHOP env:WAREHOUSE --table public.orders --into dw.orders --mode replace
  bulkhaul copy env:SHOP export/ --table sales --dry-run
  bulkhaul copy duckdb:shop.db - --sql "SELECT * FROM orders ORDER BY id"`;

/** A negated flag that was not given has no value, rather than commander's true. */
function givenOptions(command: Command) {
  const given = Object.entries(command.optsWithGlobals()).filter(
    ([key]) => command.getOptionValueSource(key) !== 'default',
  );
  return Object.fromEntries(given);
}

const TAKE_ADDRESSES = ['source', 'target', 'address', 'queue', 'var', 'set'];

function refuseMisplacedAddresses(command: Command): void {
  const values = command.optsWithGlobals();
  try {
    for (const [at, argument] of command.registeredArguments.entries()) {
      if (!TAKE_ADDRESSES.includes(argument.name())) refuseLogin(command.args[at], `The argument of ${command.name()}`);
    }
    for (const option of [...command.options, ...program.options]) {
      if (!TAKE_ADDRESSES.includes(option.name())) refuseLogin(values[option.attributeName()], `--${option.name()}`);
    }
  } catch (error) {
    command.error(`error: ${messageOf(error)}`);
  }
}

/** The parser's errors quote the arguments. */
function hideAddresses(error: string): string {
  const typed = process.argv.map((argument) => argument.replace(/^--[\w-]+=/, '')).filter(isLogin);
  return hideSecrets(typed.reduce((rest, address) => rest.replaceAll(address, '***'), error));
}

function explain(error: string): string {
  const line = hideAddresses(error).trim().replaceAll('\n', ' ');
  return line.includes('too many arguments')
    ? `${line} Put a glob in quotes, so that the shell leaves it alone.`
    : line;
}

const LOG_LEVELS = ['silent', 'error', 'warn', 'info', 'debug'];

/** The same whether or not the command has been given its flags. */
const termOf = (command: Command) => `${command.name()} ${command.usage().replace('[options]', '').trim()}`;

const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
const program = new Command('bulkhaul')
  .description('Loads tables, queries and files in parallel chunks, and publishes all of the rows or none.')
  .version(version)
  .option('--json', 'print the result as one JSON object')
  .addOption(new Option('--log-level <level>', 'write JSON logs to standard error').choices(LOG_LEVELS))
  .option('--state <dir>', "where runs are recorded (default: BULKHAUL_STATE, else the user's state directory)")
  .configureHelp({ showGlobalOptions: true, subcommandTerm: termOf })
  .configureOutput({ outputError: (text, write) => write(`${explain(text)}\n`) })
  .hook('preAction', (_, command) => refuseMisplacedAddresses(command))
  .exitOverride();

const SOURCE = ['<source>', 'a database, a file, a glob or a folder'] as const;

/** `load` gives the command's code, which takes its flags and its arguments by name, and gives the exit code. */
function define(
  name: string,
  description: string,
  load: () => Promise<(options: never) => Promise<number> | number>,
  ...operands: (readonly [name: string, help: string])[]
): Command {
  const command = program.command(name).description(description);
  for (const operand of operands) command.argument(...operand);
  return command.action(async () => {
    const named = command.registeredArguments.map((operand, at) => [operand.name(), command.args[at]]);
    process.exitCode = await (await load())({ ...givenOptions(command), ...Object.fromEntries(named) } as never);
  });
}

const load = () => import('./load-command.js');
const inspect = () => import('./inspect-command.js');

define('copy', 'copy a table, a query or a file', async () => (await load()).copyCommand, SOURCE, [
  '<target>',
  'a database, a CSV file or a folder',
]).addHelpText('after', EXAMPLES);

define('run', 'run the tables of a job file', async () => (await load()).runCommand, ['<file>', 'a job, in YAML']);

const init = async () => (await import('./init-command.js')).initCommand;
const starts = "write a job file for a database's tables";
define('init', starts, init, ['<source>', 'a database'], ['<target>', 'a database or a folder']);

define('resume', 'finish a stopped run', async () => (await load()).resumeCommand, [
  '[run]',
  'needed when several could be resumed',
]);

const runs = async () => (await import('./runs-command.js')).runsCommand;
define('runs', "list the latest runs, or show one run's chunks, timings and errors", runs, ['[run]', 'its id'])
  .option('--job <name>', "only this job's runs; a copy's job is its table")
  .option('--failed', 'only those that failed or were interrupted');

const verify = async () => (await import('./verify-command.js')).verifyCommand;
const compares = 'compare the contents of a source and a target, and exit with 3 if they differ';
define(
  'verify',
  compares,
  verify,
  ['<source>', `${SOURCE[1]}; or a job file, for all of its loads`],
  ['[target]', 'any of the same'],
);

const serve = async () => (await import('./serve-command.js')).serveCommand;
define('serve', "run a folder's jobs on their schedules, with a dashboard and an API", serve, ['<folder>', 'of jobs']);

define('worker', 'take chunks from a shared queue', async () => (await import('./worker-command.js')).workerCommand)
  .requiredOption('--queue <url>', 'a Redis, as rediss://:password@host:6379 or env:NAME')
  .option('--parallel <n>', 'how many chunks at a time (default: the cores, from 2 to 4)')
  .option('--lock-timeout <time>', 'how long it may be silent before its chunks go to others (default: 30s)');

define('preview', "show a source's first rows and their types", async () => (await inspect()).previewCommand, SOURCE);

const ddl = async () => (await inspect()).ddlCommand;
define('ddl', 'print the CREATE TABLE that a load would need', ddl, SOURCE).requiredOption(
  '--for <dialect>',
  'snowflake, vertica, postgres or duckdb',
);

const doctor = async () => (await import('./doctor-command.js')).doctorCommand;
const tests = "test a database, the user's rights there, and what bulkhaul assumes of it";
define('doctor', tests, doctor, ['<address>', 'a database']);

// A collection of ours is shorter than the wait for a helper thread on a busy machine.
setFlagsFromString('--no-parallel-scavenge');
// A failed write is reported by whoever made it.
process.stdout.on('error', () => {});
// A terminal that has gone away must not stop the clean-up.
process.stderr.on('error', () => {});

try {
  const named = program.commands.filter((command) => process.argv.includes(command.name()));
  for (const command of named) (await import('./flags.js')).addFlags(command);
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) throw error;
  process.exitCode = error.exitCode === 0 ? 0 : 2;
  if (error.exitCode !== 0 && process.argv.includes('--json')) {
    const message = hideAddresses(error.message).replace(/^error: /, '');
    const failure = { code: 'usage', side: 'usage', message, remedy: null };
    console.log(JSON.stringify({ run: null, status: 'failed', error: failure, resumable: false, tables: [] }, null, 2));
  }
}
