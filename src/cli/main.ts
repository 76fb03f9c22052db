#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { hideSecrets, messageOf } from '../core/errors.js';
import { isLogin, refuseLogin } from '../core/logins.js';
import { addCommands } from './commands.js';
import { nameRuntime, tuneForBulk } from './tuning.js';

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

/** The same whether or not the command has been given its flags. */
const termOf = (command: Command) => `${command.name()} ${command.usage().replace('[options]', '').trim()}`;

const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
const program = new Command('bulkhaul')
  .description('Loads tables, queries and files in parallel chunks, and publishes all of the rows or none.')
  .version(version)
  .helpOption('-h, --help', 'show this help')
  .configureHelp({ showGlobalOptions: true, subcommandTerm: termOf })
  .configureOutput({ outputError: (text, write) => write(`${explain(text)}\n`) })
  .hook('preAction', (_, command) => refuseMisplacedAddresses(command))
  .exitOverride();

addCommands(program);
nameRuntime();
tuneForBulk();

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
