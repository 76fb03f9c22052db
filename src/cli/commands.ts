// Each command's name, arguments and example. Its code loads only when it runs, so that --help is instant.

import { type Command, Option } from 'commander';

interface Declaration {
  description: string;
  /** The lines that its help starts with. */
  examples: string[];
  operands?: (readonly [name: string, help: string])[];
  /** Gives its code, which takes its flags and arguments by name, and gives the exit code. */
  load(): Promise<(options: never) => Promise<number> | number>;
}

const LOG_LEVELS = ['silent', 'error', 'warn', 'info', 'debug'];
const SOURCE = ['<source>', 'a database, a file, a glob or a folder'] as const;

const loading = () => import('./load-command.js');
const inspecting = () => import('./inspect-command.js');

export const COMMANDS: Record<string, Declaration> = {
  copy: {
    description: 'copy a table, a query or a file',
    examples: [
      'copy env:SHOP env:DW --table orders --into dw.orders --mode merge --key id --cursor updated_at',
      'copy orders.csv duckdb:shop.db',
      'copy env:DW export/ --table dw.orders --dry-run',
    ],
    operands: [SOURCE, ['<target>', 'a database, a file or a folder']],
    load: async () => (await loading()).copyCommand,
  },
  run: {
    description: 'run the tables of a job file',
    examples: ['run nightly.yaml', 'run nightly.yaml --only orders --set full_reload=true'],
    operands: [['<file>', 'a job, in YAML']],
    load: async () => (await loading()).runCommand,
  },
  init: {
    description: "write a job file for a database's tables",
    examples: ["init env:SHOP env:DW --into 'dw.{table}' --out nightly.yaml"],
    operands: [
      ['<source>', 'a database'],
      ['<target>', 'a database or a folder'],
    ],
    load: async () => (await import('./init-command.js')).initCommand,
  },
  resume: {
    description: 'finish a run that failed or was stopped',
    examples: ['resume', 'resume 20270104-020000-5c1e9a --max-rejects 10'],
    operands: [['[run]', "the run's id, which is needed only if several runs have stopped"]],
    load: async () => (await loading()).resumeCommand,
  },
  runs: {
    description: "list the latest runs, or show one run's chunks, timings and errors",
    examples: ['runs --job nightly --failed'],
    operands: [['[run]', "the run's id"]],
    load: async () => (await import('./runs-command.js')).runsCommand,
  },
  verify: {
    description: 'compare the contents of a source and a target, and exit with 3 if they differ',
    examples: ['verify env:SHOP env:DW --table orders --into dw.orders --key id', 'verify nightly.yaml'],
    operands: [
      ['<source>', `${SOURCE[1]}; or a job file, to verify all of its tables`],
      ['[target]', SOURCE[1]],
    ],
    load: async () => (await import('./verify-command.js')).verifyCommand,
  },
  serve: {
    description: "run a folder's jobs on their schedules, with a dashboard and an API",
    examples: ['serve jobs/'],
    operands: [['<folder>', 'the folder that holds the job files']],
    load: async () => (await import('./serve-command.js')).serveCommand,
  },
  worker: {
    description: 'copy the chunks that runs on other machines put in a queue',
    examples: ['worker --queue env:QUEUE'],
    load: async () => (await import('./worker-command.js')).workerCommand,
  },
  preview: {
    description: "show a source's first rows and their types",
    examples: ['preview orders.csv', 'preview env:SHOP --table orders --limit 3'],
    operands: [SOURCE],
    load: async () => (await inspecting()).previewCommand,
  },
  ddl: {
    description: 'print the CREATE TABLE that a copy would run',
    examples: ['ddl env:SHOP --table orders --for vertica'],
    operands: [SOURCE],
    load: async () => (await inspecting()).ddlCommand,
  },
  doctor: {
    description: "test a database, the user's rights there, and what bulkhaul assumes of it",
    examples: ['doctor env:DW --into dw.orders'],
    operands: [['<address>', 'a database']],
    load: async () => (await import('./doctor-command.js')).doctorCommand,
  },
};

const ADDRESSES = `
Addresses:
  vertica://user:password@host:5433/db   postgres://user:password@host/db
  snowflake://user@account/DB/SCHEMA     mysql://user:password@host/db
  duckdb:PATH
  env:NAME      the address in that environment variable
  data.csv      one file, also .csv.gz, .parquet or .jsonl, or - for standard input or output
  'in/*.csv'    several files, by a quoted glob or their folder
  folder/       as a target, gzip segments and their manifest
  s3://bucket/path and azure://account/container/path take the place of any path`;

/** A negated flag that was not given has no value, rather than commander's true. */
function givenOptions(command: Command) {
  const given = Object.entries(command.optsWithGlobals()).filter(
    ([key]) => command.getOptionValueSource(key) !== 'default',
  );
  return Object.fromEntries(given);
}

const showExamples = (lines: string[]) =>
  `${lines.length > 1 ? 'Examples' : 'Example'}:\n${lines.map((line) => `  bulkhaul ${line}\n`).join('')}`;

export function addCommands(program: Command): void {
  program
    .addHelpText('before', showExamples(['copy orders.csv duckdb:shop.db', 'copy --help']))
    .option('--json', 'print the result as one JSON object')
    .addOption(new Option('--log-level <level>', 'write JSON logs of this level to standard error').choices(LOG_LEVELS))
    .option(
      '--state <dir>',
      'the folder for the history of runs (default: BULKHAUL_STATE, else ~/.local/state/bulkhaul)',
    );
  for (const [name, { description, examples, operands = [], load }] of Object.entries(COMMANDS)) {
    const command = program.command(name).description(description).addHelpText('before', showExamples(examples));
    for (const operand of operands) command.argument(...operand);
    if (name === 'copy') command.addHelpText('after', ADDRESSES);
    command.action(async () => {
      const named = command.registeredArguments.map((operand, at) => [operand.name(), command.args[at]]);
      process.exitCode = await (await load())({ ...givenOptions(command), ...Object.fromEntries(named) } as never);
    });
  }
}
