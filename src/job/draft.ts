// The text of the job file that `init` writes.

import { type Column, isDated } from '../core/columns.js';
import { asWritten } from '../core/variables.js';
import type { Outline } from '../database/source/outline.js';

export interface DraftEntry extends Omit<Outline, 'parents'> {
  name: string;
  /** What to read and where to put it, by the keys of a job. */
  place: Record<string, string | string[] | undefined>;
  /** The entries of the tables that it refers to. */
  parents: string[];
}

export interface Draft {
  /** Each as the file is to have it, with a comment where it needs one. */
  addresses: Record<'source' | 'target', { text: string; note?: string }>;
  toFiles: boolean;
  entries: DraftEntry[];
}

const CHANGED = /(^|_)(updated?|modified|modify|modification|changed?|edited|upd|mtime)(_|$)|last(upd|mod|chang)/;
const CREATED = /(^|_)(created?|creation|inserted|added|ctime)(_|$)/;

const quoted = (text: string) =>
  /^[A-Za-z_][\w./-]*$/.test(text) && !/^null$/.test(text) ? text : JSON.stringify(text);
const scalar = (text: string) => quoted(asWritten(text));
const list = (items: string[], spell = scalar) => `[${items.map((item) => spell(item)).join(', ')}]`;
const comment = (text: string) => `# ${text.replace(/[\p{Cc}\u2028\u2029]/gu, ' ')}`;

/** Only the user knows whether every write sets it, so it is never more than a suggestion. */
function likelyCursor(columns: Column[], key: string[]): [column: string, when: string] | undefined {
  const words = (name: string) =>
    name
      .replace(/([a-z])([A-Z])/g, '$1_$2')
      .replace(/\W/g, '_')
      .toLowerCase();
  const named = (pattern: RegExp) => columns.find(({ name, type }) => isDated(type) && pattern.test(words(name)));
  const changed = named(CHANGED);
  if (changed) return [changed.name, 'every write sets it'];
  const isWhole = ({ type }: Column) => type.kind === 'integer' || (type.kind === 'decimal' && type.size?.scale === 0);
  const rising = named(CREATED) ?? columns.find((each) => key.length === 1 && each.name === key[0] && isWhole(each));
  return rising && [rising.name, 'it rises with each new row, and no row changes later'];
}

/** By entry, the parents that it waits for. One that would close a circle is left out. */
function orderOf(entries: DraftEntry[]): Map<string, string[]> {
  const after = new Map<string, string[]>();
  function waitsFor(start: string, wanted: string): boolean {
    const found = new Set([start]);
    for (const name of found) for (const earlier of after.get(name) ?? []) found.add(earlier);
    return found.has(wanted);
  }
  for (const { name, parents } of entries)
    after.set(
      name,
      parents.filter((parent) => !waitsFor(parent, name)),
    );
  return after;
}

function modeLines({ key, columns }: DraftEntry, toFiles: boolean): string[] {
  const [cursor, when] = likelyCursor(columns, key?.names ?? []) ?? [];
  const suggest = (how: string) => (cursor ? [comment(`cursor: ${scalar(cursor)} # ${how}, if ${when}`)] : []);
  if (toFiles) return ['mode: replace', ...suggest('In place of mode: adds a batch of what is new')];
  if (!key)
    return ['mode: replace # It has no key to merge by', ...suggest('With mode: append, adds only what is new')];
  return [
    'mode: merge',
    `key: ${list(key.names)}${key.enforced ? '' : ' # The source does not enforce it'}`,
    'delete_missing: true',
    ...suggest('Reads only what is new'),
  ];
}

function entryLines(entry: DraftEntry, after: string[], toFiles: boolean): string[] {
  const { name, place, columns, parents, unreadable } = entry;
  const refused = columns.filter(({ type }) => type.kind === 'unsupported');
  const circular = parents.filter((parent) => parent !== name && !after.includes(parent));
  return [
    ...(unreadable ? [`enabled: false ${comment(unreadable)}`] : []),
    ...Object.entries(place).flatMap(([key, value]) =>
      value === undefined
        ? []
        : `${key}: ${Array.isArray(value) ? list(value) : key === 'target' ? quoted(value) : scalar(value)}`,
    ),
    ...refused.map((column) =>
      comment(`${column.name} is left out, since ${column.declared} cannot be copied unchanged.`),
    ),
    ...(refused.length > 0 ? [`exclude_columns: ${list(refused.map((column) => column.name))}`] : []),
    ...modeLines(entry, toFiles),
    ...(after.length > 0 ? [`after: ${list(after, quoted)}`] : []),
    ...circular.map((parent) => comment(`It also refers to ${parent}, but to wait for that would make a circle.`)),
  ];
}

export function renderDraft({ addresses, toFiles, entries }: Draft): string {
  const order = orderOf(entries);
  return [
    '# Written by bulkhaul init. To see what it would do, run it with --dry-run.',
    '# Each run makes the target equal to the source. An entry waits for the tables that it refers to.',
    ...Object.entries(addresses).map(
      ([side, { text, note }]) => `${side}: ${quoted(text)}${note ? ` ${comment(note)}` : ''}`,
    ),
    '',
    '# schedule: { cron: "0 2 * * *", timezone: Europe/Paris } # For bulkhaul serve',
    '# retry: { times: 3, after: 10m }',
    `# on_failure: \${ALERT_URL}`,
    '',
    'tables:',
    ...entries.flatMap((entry) => [
      `  ${quoted(entry.name)}:`,
      ...entryLines(entry, order.get(entry.name) ?? [], toFiles).map((line) => `    ${line}`),
    ]),
    '',
  ].join('\n');
}
