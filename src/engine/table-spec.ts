import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import { splitAtCommas, unquote } from '../core/column-names.js';
import { BulkhaulError, usageError } from '../core/errors.js';
import {
  escapeBraces,
  hasTypedSecret,
  isPattern,
  isSafeTemplate,
  runTokenIn,
  withoutTokens,
} from '../core/variables.js';
import { tableCheckOptions } from '../database/options.js';
import { parseTableName } from '../database/sql/quoting.js';
import { safeName } from '../database/sql/raw.js';
import { type FileOptions, notationOptions, typeOptions } from '../files/options.js';
import { inJobWords } from '../job/words.js';
import { hasSecret, identityOf, storableAddress } from '../spi/address.js';
import { flagName, type OptionSet } from '../spi/option.js';
import { checkOptions, type GivenOptions, type Options } from '../spi/options.js';
import { parseOptions, withQueryText } from '../spi/parse-options.js';
import type { Plan } from '../spi/plan.js';
import {
  capabilitiesOf,
  isFiles,
  modeNamed,
  optionsAmong,
  parseAddress,
  registry,
  substituteAddress,
} from '../spi/registry.js';
import { emptyTableReport } from '../spi/report.js';
import { rewriteOptions, rewritePlan, SecretVariables, SQL_OPTIONS } from '../spi/secret-variables.js';
import type { Placement, TableRecord, Task } from '../state/history.js';
import { anchored, parseTarget, templateOf } from './target-path.js';

const fingerprint = (parts: unknown[]) => createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);

/** The first release's digest has a place for this many options. */
const FIRST_SQL_OPTIONS = 3;

export function sqlDigestOf(options: GivenOptions): string {
  const sql = SQL_OPTIONS.map((key) => [key, (options as Record<string, unknown>)[key]]);
  const later = sql.slice(FIRST_SQL_OPTIONS).filter(([, value]) => value !== undefined);
  return fingerprint([...sql.slice(0, FIRST_SQL_OPTIONS).map(([, value]) => value), ...later]);
}

/** Files can take an increment only by adding to it. */
function withImpliedMode(given: GivenOptions): GivenOptions {
  if (!given?.cursor || given.mode !== undefined || typeof given.target !== 'string') return given;
  return isFiles(parseAddress(substituteAddress(given.target), 'target')) ? { ...given, mode: 'append' } : given;
}

/** One table's options, checked, with what can be said of them without connecting. */
export class TableSpec {
  /** The loads that one set of options stands for. `position` is where the first will stand in its run. */
  static steps(given: GivenOptions, placement: Placement = {}, position = 0): TableSpec[] {
    if (!given?.rawTable) return [new TableSpec(given, placement)];
    return [
      new TableSpec(given, {
        ...placement,
        step: 'raw',
        name: placement.name ? `${placement.name} (raw)` : given.rawTable,
      }),
      new TableSpec(given, { ...placement, step: 'typed', name: placement.name ?? given.into, after: [position] }),
    ];
  }

  readonly given: GivenOptions;
  readonly options: Options;
  readonly addresses;
  readonly secrets: SecretVariables;
  /** The other entries of a pattern's job file, whose tables it leaves alone. */
  rivals: TableSpec[] = [];
  /** The keys of `--set` that have changed it. */
  overrides: string[] = [];
  /** What the listing of its pattern has to say. */
  notes: string[] = [];

  constructor(
    given: GivenOptions,
    readonly placement: Placement = {},
  ) {
    this.given = withImpliedMode(withQueryText(given));
    const options = parseOptions(this.given);
    const source = parseAddress(substituteAddress(given.source), 'source');
    const ofPattern = isPattern(options.table) && !isFiles(source);
    const target = parseTarget(given.target, ofPattern);
    for (const key of ['into', 'rawTable', 'workSchema', 'rejectsDir'] as const) {
      if (options[key]) options[key] = withoutTokens(options[key], flagName(key), ofPattern && key === 'into');
    }
    const token = runTokenIn(templateOf(target) ?? '');
    if (token && options.cursor)
      throw usageError(
        `The cursor is kept in the target's folder, but ${token} makes that folder change between runs`,
        'Leave it out of the target: each load adds a folder that is named after its run',
      );
    this.secrets = new SecretVariables(placement.variables, placement.values);
    this.addresses = { source, target };
    this.options = optionsOfStep(options, placement.step);
    for (const key of ['table', 'into', 'rawTable'] as const) {
      const { namespaces } = capabilitiesOf(key === 'table' ? source : target);
      if (this.options[key]) parseTableName(this.options[key], flagName(key), namespaces);
    }
  }

  /** The source and the selection as they were typed. The log of every target has it, so it must not change. */
  get cursorKey(): string {
    const { table, sql, where, cursor, mode } = this.options;
    if (this.placement.step === 'typed') return fingerprint([this.options.rawTable, this.options.key]);
    const { source } = this.addresses;
    // Who logs in, and with what search path, decides which table a name means and which rows it shows.
    const viewer = 'user' in source ? [source.settings.user ?? source.user, source.settings.options] : [];
    return fingerprint([identityOf(source), ...viewer, table, sql, where, cursor, mode.name]);
  }

  /** Whether the run's date is in the path of its source or target. */
  get isDated(): boolean {
    return Object.values(this.addresses).some((address) => isFiles(address) && /\{(yyyy|MM|dd)\}/.test(address.path));
  }

  get targetKey(): string {
    const { source, target } = this.addresses;
    const { into, table } = this.options;
    if (this.placement.exec) return fingerprint([identityOf(target), this.placement.exec]);
    return fingerprint([identityOf(target), isFiles(target) ? '' : (into ?? table ?? identityOf(source))]);
  }

  get task(): Task {
    const { given, addresses } = this;
    const byName = (side: 'source' | 'target') => given[side].startsWith('env:') || isSafeTemplate(given[side]);
    const source = byName('source') ? given.source : storableAddress(given.source, addresses.source);
    const template = templateOf(addresses.target);
    const written = template ? anchored(template) : this.spelled(storableAddress(given.target, addresses.target));
    const target = byName('target') ? given.target : written;
    const typed = (side: 'source' | 'target') => hasSecret(addresses[side]) && !byName(side);
    return {
      ...this.placement,
      values: undefined,
      options: {
        ...rewriteOptions(given, this.secrets.conceal),
        source,
        target,
        state: undefined,
        runDate: this.isDated ? given.runDate : undefined,
        // A worker, or a resume, may be in another zone.
        ...(template && { timezone: given.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone }),
        // Without a password that was typed in it, a resume runs the chunks itself.
        queue: given.queue && !hasTypedSecret(given.queue) ? given.queue : undefined,
        rejectsDir: this.options.rejectsDir && escapeBraces(resolve(this.options.rejectsDir)),
      },
      sqlDigest: this.placement.variables && sqlDigestOf(given),
      identities: { source: identityOf(addresses.source), target: identityOf(addresses.target) },
      stripped: (['source', 'target'] as const).filter(typed),
    };
  }

  /** The plan as it may be saved, queued and shown. */
  storable(plan: Plan): Plan {
    return {
      ...rewritePlan(plan, this.secrets.conceal),
      warnings: plan.warnings.map((warning) => this.told(warning)),
      ...(plan.recognised && { recognised: plan.recognised.map(([what, flag]) => [what, this.worded(flag)]) }),
    };
  }

  /** A message as the user gets it: with no secret, and in a job with its keys in place of flags. */
  told(message: string): string {
    return this.worded(this.secrets.mask(message));
  }

  /** The same for an error. */
  explained(error: unknown): unknown {
    const masked = this.secrets.masked(error);
    if (!this.placement.from || !(masked instanceof BulkhaulError)) return masked;
    const { problem, remedy, cause } = masked;
    return new BulkhaulError(this.worded(problem), { ...masked, cause, remedy: remedy && this.worded(remedy) });
  }

  private worded(text: string): string {
    const { from, exec = [] } = this.placement;
    const own = [...Object.values(this.given).flat(), ...exec].filter((value) => typeof value === 'string');
    return from ? inJobWords(text, own) : text;
  }

  /** A path as the user would have to write it: the working folder may have a brace. */
  private spelled(path: string): string {
    const escaped = escapeBraces(path);
    return isPattern(this.options.table) ? escaped.replace(/\{\{\}(table|schema)\}/g, '{$1}') : escaped;
  }
}

/** One table of a run: what to do, and how far it has got. */
export interface Entry {
  spec: TableSpec;
  record: TableRecord;
  /** Why a pattern's tables could not be listed. Running it fails for that reason. */
  failure?: unknown;
  /** A resume found that the job file no longer asks for it. */
  dropped?: boolean;
  /** What a resume, or the listing of its pattern, has to say of it. */
  notes?: string[];
}

export function entryOf(spec: TableSpec): Entry {
  const { table, into } = spec.options;
  const report = emptyTableReport(spec.placement.name ?? table ?? into ?? 'query');
  return {
    spec,
    record: { task: spec.task, targetKey: spec.targetKey, phase: 'new', plan: null, report },
    notes: spec.notes,
  };
}

/** Whether it uses standard input or output, and so cannot be resumed. */
export const isPiped = ({ task }: TableRecord) => Object.values(task.identities).includes('-');

/** The names of `--key`, as a raw table spells them. */
export const safeKey = (items: string[]) => items.flatMap(splitAtCommas).map((name) => safeName(unquote(name)));

const safeTypes = (items: string[]) =>
  items.map((item) => item.replace(/(^|,)([^=,()]+)=/g, (_, comma, name) => `${comma}${safeName(name)}=`));

/** `--raw-table` is two ordinary loads: files into the raw table, and its winning rows into the typed one. */
export function optionsOfStep(options: FileOptions, step: Placement['step']): FileOptions {
  if (!step || step === 'schema') return options;
  if (!options.into) throw usageError('With --raw-table, the typed table has no name', 'Give one with --into');
  if (options.into.toLowerCase() === options.rawTable?.toLowerCase())
    throw usageError('--raw-table and --into must differ');
  if (step === 'typed')
    return {
      ...options,
      key: options.key && safeKey(options.key),
      type: options.type && safeTypes(options.type),
      rename: undefined,
      excludeColumns: undefined,
      ...(options.derive && { columns: undefined }),
      ...{ hash: undefined },
    };
  // A raw table takes the text as it is, but for the values that must not be stored.
  const {
    rename: _,
    hash: __,
    ...later
  } = {
    ...optionsAmong(registry.transforms),
    ...typeOptions,
    ...notationOptions,
    ...options.mode.options,
    ...checkOptions,
    ...tableCheckOptions,
  } as OptionSet;
  // The design that was asked for is the typed table's.
  const unset = Object.fromEntries(
    [...Object.keys(later), 'orderBy', 'segmentBy', 'partitionBy'].map((key) => [key, undefined]),
  );
  return { ...options, ...unset, into: options.rawTable, mode: modeNamed('append') };
}
