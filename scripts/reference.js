// The pages of options and of error codes, from their declarations.
import { Command } from 'commander';
import { addCommands, COMMANDS } from '../dist/cli/commands.js';
import { addFlags } from '../dist/cli/flags.js';
import { ERROR_CODES } from '../dist/core/error-codes.js';
import { JOB_KEYS, optionKeys } from '../dist/job/keys.js';

const NOTICE = '<!-- Written by `npm run reference`. Change the declarations in src/, not this page. -->';

const code = (text) => `\`${text}\``;
const capital = (text) => text.replace(/^[a-z]/, (letter) => letter.toUpperCase());
const row = (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
const table = (head, rows) => [head, head.map(() => '---'), ...rows].map(row).join('\n');
const page = (title, ...blocks) => `${[NOTICE, `# ${title}`, ...blocks].join('\n\n')}\n`;

/** Help is plain text, in which flags, patterns and the like would be taken for Markdown. */
const marked = (help) => help.replace(/--[a-z-]+|'[^' ]*\*[^' ]*'|\{\w+\}|\\x01|\b\w*_\w+\b/g, code);

function describe({ description, required, mandatory }) {
  const [, meaning, usual] = /^(.*?)(?: \(default: (.*)\))?$/.exec(description);
  return [marked(usual ?? (mandatory ? 'must be given' : required ? 'none' : 'off')), marked(capital(meaning))];
}

function flagsOfCopy(flags) {
  const keys = optionKeys();
  const keyOf = ({ long }) => {
    const key = long.slice(2).replaceAll('-', '_');
    if (keys.has(key)) return code(key);
    if (JOB_KEYS.includes(key)) return `${code(key)}, at the top level`;
    return keys.has(key.replace(/^no_/, '')) ? code(`${key.slice(3)}: false`) : '';
  };
  return [...new Set(flags.map(({ helpGroupHeading }) => helpGroupHeading))].flatMap((heading) => {
    const group = flags.filter(({ helpGroupHeading }) => helpGroupHeading === heading);
    const rows = group.map((flag) => [code(flag.flags), keyOf(flag), ...describe(flag)]);
    return [`### ${heading.replace(/:$/, '')}`, table(['Flag', 'Job key', 'Default', 'Meaning'], rows)];
  });
}

function flagsOfOther(flags, ofCopy) {
  const shared = flags.filter(({ long, description }) =>
    ofCopy.some((other) => other.long === long && other.description === description),
  );
  const own = flags.filter((flag) => !shared.includes(flag)).map((flag) => [code(flag.flags), ...describe(flag)]);
  return [
    table(['Flag', 'Default', 'Meaning'], own),
    ...(shared.length > 0
      ? [`It also takes these flags of \`copy\`: ${shared.map(({ long }) => code(long)).join(', ')}.`]
      : []),
  ];
}

function optionsPage() {
  const program = new Command('bulkhaul');
  addCommands(program);
  for (const command of program.commands) addFlags(command);
  const shown = (command) => command.options.filter(({ hidden }) => !hidden);
  const [copy] = program.commands;
  const sections = program.commands.flatMap((command) => [
    `## ${command.name()}`,
    `${code(`bulkhaul ${command.name()} ${command.usage()}`)}: ${COMMANDS[command.name()].description}.`,
    ...(command === copy ? flagsOfCopy(shown(copy)) : flagsOfOther(shown(command), shown(copy))),
  ]);
  return page(
    'Commands and options',
    'A job key goes in an entry of a [job file](jobs.md), or under its `defaults`. [The library](api.md#the-library) takes the flags in camel case.\nA list has commas between its items. An option that can have no effect is an error.',
    'Every command takes these:',
    table(
      ['Flag', 'Default', 'Meaning'],
      shown(program).map((flag) => [code(flag.flags), ...describe(flag)]),
    ),
    ...sections,
  );
}

function errorsPage() {
  const sections = Object.entries(ERROR_CODES).flatMap(([heading, codes]) => [
    `## ${heading}`,
    table(
      ['Code', 'Meaning', 'Remedy'],
      Object.entries(codes).map(([name, texts]) => [code(name), ...texts]),
    ),
  ]);
  return page(
    'Error codes',
    "`bulkhaul runs`, [`--json`](api.md#json-output) and webhooks give an error's code. Its message has the details, and a remedy\nthat is closer to the case than the one here.",
    ...sections,
  );
}

export const referencePages = () => ({
  'docs/reference/options.md': optionsPage(),
  'docs/reference/errors.md': errorsPage(),
});
