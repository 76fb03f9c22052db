import * as z from 'zod';
import { usageError } from '../core/errors.js';
import { refuseLogin } from '../core/logins.js';
import { readTextFile } from '../core/text-files.js';
import { flagName, givenAmong, noEffect, type Option, type OptionSet, pick, refuseUntaken, under } from './option.js';
import { byDefault, oneOf } from './option-kinds.js';
import { commonOptions, DEFAULT_MODE, type Options, seesRows, sharedOptions } from './options.js';
import { modeNamed, optionsAmong, registry } from './registry.js';

/** Every option that there is. */
export function declaredOptions(): OptionSet {
  const { connectors, modes, transforms, executors } = registry;
  const names = modes.map(({ name }) => name);
  const help = `what to do to the target: ${names.join(', ')} (default: ${DEFAULT_MODE}, which refuses a target that has rows)`;
  const mode = under('Mode:', { mode: byDefault(DEFAULT_MODE, oneOf(names, help)) });
  const ends = connectors.flatMap((connector) => [connector, connector.source, connector.target]);
  // The first of each heading, in the order of --help.
  const leading = { table: sharedOptions.table, ...mode, cursor: sharedOptions.cursor, split: commonOptions.split };
  return {
    ...leading,
    ...sharedOptions,
    ...commonOptions,
    ...optionsAmong([...modes, ...transforms, ...ends, ...executors]),
  };
}

export function schemaOf(declared: OptionSet) {
  return z.strictObject(Object.fromEntries(Object.entries(declared).map(([key, { schema }]) => [key, schema])));
}

let built: { roles: number; declared: OptionSet; schema: ReturnType<typeof schemaOf> } | undefined;

/** A pattern has options for each of its tables. Roles are only ever added, so their number tells of a change. */
function declarations() {
  const roles = Object.values(registry).flat().length;
  if (built?.roles === roles) return built;
  const declared = declaredOptions();
  built = { roles, declared, schema: schemaOf(declared) };
  return built;
}

/** Those that are on. */
export const transformsOf = (options: object) =>
  registry.transforms.filter((transform) => !transform.options || givenAmong(transform.options, options).length > 0);

/** What must see each row, so that no server may move them by itself. */
export function seenBy(options: Options): string | undefined {
  if (options.maxRejects?.amount) return '--max-rejects';
  const transform = transformsOf(options).find(({ source, step, inServer }) => (source || step) && !inServer);
  const [key] = givenAmong(transform?.options ?? {}, options);
  return key ? flagName(key) : (transform?.name ?? (options.verify ? '--verify' : undefined));
}

/** Puts the text of `--sql-file` under `--sql`, so that no resume, thread or worker needs the file. */
export function withQueryText<Of>(given: Of): Of {
  const { sqlFile, ...rest } = (given ?? {}) as Record<string, unknown>;
  if (typeof sqlFile !== 'string' || !sqlFile) return given;
  if (rest.sql !== undefined) throw usageError('--sql-file and --sql exclude each other', 'Give one of them');
  refuseLogin(sqlFile, '--sql-file');
  const sql = readTextFile(sqlFile);
  if (!sql.trim()) throw usageError(`${sqlFile} holds no SQL`);
  return { ...rest, sql } as Of;
}

/** Refuses all that can be refused without knowing the source and the target. */
export function parseOptions(given: unknown): Options {
  const { declared, schema } = declarations();
  // Most runs use it once, which does not repay compiling it.
  const { data: options, error } = schema.safeParse(withQueryText(given), { jitless: true });
  if (!options) {
    const [issue] = error.issues;
    const key = issue?.path[0];
    throw usageError(key ? `${flagName(String(key))} ${issue.message}` : (issue?.message ?? error.message));
  }
  // Before the options are stored, since a mistake in these can put a password where nothing looks for one.
  const { source: _, target: __, queue: ___, ...others } = options;
  for (const [key, value] of Object.entries(others)) refuseLogin(value, flagName(key));

  const keys = givenAmong(declared, options);
  for (const key of keys) Object.assign(options, declared[key]?.implies?.(options));
  const mode = modeNamed(String(options.mode));
  options.mode = mode;
  for (const key of keys) {
    const { excludes = [], idle, instead, check } = declared[key] as Option;
    const flag = flagName(key, options[key]);
    const when = idle?.(options);
    if (when) throw noEffect(flag, when, instead);
    refuseUntaken(options, pick(declared, ...excludes), {}, `with ${flag}`);
    check?.(options);
  }
  refuseUntaken(options, optionsAmong(registry.modes), mode.options ?? {}, (key) => {
    const takers = registry.modes.filter((other) => other.options?.[key]).map(({ name }) => name);
    return [`with --mode ${mode.name}`, declared[key]?.instead ?? `Use --mode ${takers.join(' or ')}`];
  });
  mode.check?.(options);
  const [flag, unseen] = [seenBy(options as Options), seesRows(options)];
  if (flag && unseen) throw noEffect(flag, unseen);
  return options as Options;
}
