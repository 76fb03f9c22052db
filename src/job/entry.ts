import { BulkhaulError, usageError } from '../core/errors.js';
import { substitute } from '../core/variables.js';
import type { GivenOptions } from '../spi/options.js';
import { SQL_OPTIONS, secretVariablesIn } from '../spi/secret-variables.js';
import { type JobDocument, type Path, SET, type YamlValue } from './document.js';
import { type JobScope, type Located, locate, optionValue, queryIn, textsIn, truth } from './entry-options.js';
import type { Override } from './inputs.js';
import { ASSERT_KEYS, ENTRY_KEYS, EXEC_KEYS, optionKeys } from './keys.js';
import { inJobWords } from './words.js';

export interface JobEntry {
  name: string;
  enabled: boolean;
  /** The names of other entries. */
  after: string[];
  /** The statements of `exec`, or the query of `assert`. They still have the variables that may be secrets. */
  exec: string[] | undefined;
  assertion: boolean;
  repeatable: boolean;
  /** The addresses still have the environment's variables. */
  options: GivenOptions;
  /** A key is missing or could not be read, so its options say nothing of each other. */
  incomplete: boolean;
  /** Those in its SQL whose values must not be stored. */
  variables?: string[] | undefined;
  /** Those of `--set` that have changed it. */
  overrides: Override[];
  without(override: Override): JobEntry;
  /** Takes a refusal of the options for one of the file's mistakes, in its words and at its line. */
  note(error: unknown): void;
}

interface EntryReading extends JobScope {
  document: JobDocument;
  inherited: Located;
  overrides: Override[];
}

/** Ways to say one thing. Where `--set` gives one, it takes the place of the others. */
const ALTERNATIVES = [
  ['sql', 'sql_file'],
  ['files_days', 'files_since'],
  ['full_reload', 'cursor_from'],
  ['values_from', 'values_sql'],
];

/** Gives those that changed anything. */
function applyOverrides(keys: Located, overrides: Override[]): Override[] {
  return overrides.filter(({ label, key, values }) => {
    const [first] = values;
    if (first === undefined) return keys.delete(key);
    const others = /^(false|no|off)$/i.test(first) ? [] : (ALTERNATIVES.find((group) => group.includes(key)) ?? []);
    for (const other of [...others, key.replace(/^no_/, ''), `no_${key}`]) keys.delete(other);
    return keys.set(key, { value: values.length > 1 ? values : first, path: [SET, label] });
  });
}

/** Notes it at the line of the first key that it names. One in `defaults` is noted once, and not for each entry. */
function noteRefusal(document: JobDocument, keys: Located, entry: Path, error: unknown): void {
  if (!(error instanceof BulkhaulError)) throw error;
  const named = [...error.problem.matchAll(/--([a-z][a-z-]*)|The (source|target) /g)].map(([, flag, side]) =>
    String(flag ?? side).replaceAll('-', '_'),
  );
  const path = named.map((key) => keys.get(key)?.path).find(Boolean) ?? entry;
  const [problem, remedy] = [inJobWords(error.problem), error.remedy && inJobWords(error.remedy)];
  document.note(document.error(path, `${entry.at(-1)}: ${problem}`, remedy), JSON.stringify([path, problem]));
}

export function readEntry(name: string, value: YamlValue, reading: EntryReading): JobEntry {
  const { document, inherited, variables } = reading;
  const [path, declared] = [['tables', name], optionKeys()];
  const mapping = document.attempt(() => document.mapping(value, path));
  const kind = ['exec', 'assert'].find((key) => mapping && key in mapping);
  const known = kind === 'exec' ? EXEC_KEYS : kind ? ASSERT_KEYS : [...declared.keys(), ...ENTRY_KEYS];
  const own = document.mapping(mapping, path, known);
  const keys: Located = new Map([...[...inherited].filter(([key]) => known.includes(key)), ...locate(own, path)]);
  const overrides = applyOverrides(
    keys,
    reading.overrides.filter(({ entry = name, key }) => entry === name && known.includes(key)),
  );

  const flag = (key: string, otherwise: boolean) => {
    const written = keys.get(key);
    return (written && document.attemptAt(written.path, () => truth(written.value, key, variables))) ?? otherwise;
  };
  const [enabled, repeatable] = [flag('enabled', true), flag('repeatable', false)];
  const after = document.attempt(() => document.texts(own.after, [...path, 'after'])) ?? [];
  const lacking = (kind ? ['target'] : ['source', 'target']).filter((side) => !keys.has(side));
  for (const side of mapping ? lacking : [])
    document.note(document.error(path, `${name} has no ${side}`, 'Give one here, or at the top of the file'));

  // A mistyped `exec` or `assert` leaves a load that has nothing to read.
  let incomplete = !mapping || lacking.length > 0 || (!kind && ('exec' in own || 'assert' in own));
  function read<T>(at: Path, work: () => T): T | undefined {
    try {
      return document.at(at, work);
    } catch (error) {
      // An entry is often switched off because something that it needs is missing.
      if (enabled) document.note(error as BulkhaulError);
      incomplete = true;
      return undefined;
    }
  }

  const sql: string[] = [];
  function statementsOf(key: string): string[] {
    const texts = document.texts(own[key], [...path, key]);
    if (texts.length === 0) throw usageError(`${key} has no statement`);
    if (key === 'assert' && texts.length > 1)
      throw usageError('assert takes one query', 'Give each query an entry of its own');
    const templates = texts.map((text) => variables.template(text, key === 'exec' ? 'secret' : 'sql'));
    for (const template of templates) substitute(template, variables.given);
    if (key === 'assert') sql.push(...templates);
    return templates;
  }
  const exec = kind ? (read([...path, kind], () => statementsOf(kind)) ?? []) : undefined;

  const file = keys.get('sql_file');
  if (file && !keys.has('sql')) {
    const query = read(file.path, () => queryIn(file, reading));
    keys.delete('sql_file');
    if (query) keys.set('sql', query);
  }
  const options: Record<string, unknown> = { source: '', target: '' };
  for (const [key, written] of keys) {
    const option = declared.get(key);
    if (!option) continue;
    read(written.path, () => {
      options[option.name] = optionValue(key, option, written, reading);
      if (SQL_OPTIONS.includes(option.name))
        sql.push(...textsIn(written.value).map((text) => variables.template(text, 'sql')));
    });
  }
  if (kind) options.source = options.target;

  return {
    ...{ name, enabled, after, exec, assertion: kind === 'assert', repeatable, incomplete, overrides },
    options: options as GivenOptions,
    variables: secretVariablesIn(sql, variables.given),
    without: (override) =>
      readEntry(name, value, { ...reading, overrides: reading.overrides.filter((each) => each !== override) }),
    note: (error) => noteRefusal(document, keys, path, error),
  };
}
