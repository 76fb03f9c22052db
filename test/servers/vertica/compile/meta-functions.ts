import { fromBytes } from '../bytes.js';
import { copyTable, movePartitions, swapPartitions } from '../engine/hand-over.js';
import { demand, may, maySee } from '../engine/rights.js';
import { scriptOf } from '../engine/script.js';
import type { Session } from '../engine/session.js';
import { SqlError, unsupported } from '../errors.js';
import { buildView, computeKeys, flexOf } from '../flex/keys.js';
import { parseName } from '../sql/parse-name.js';
import { INT, varchar } from '../types/types.js';
import type { Scalar } from './signature.js';
import { constant } from './typed.js';

type Plan = (session: Session, ...args: string[]) => [answer: string | bigint, effect: () => unknown];

/** It takes from `least` to `most` constants, each of which `plan` gets as text. */
const meta =
  (plan: Plan, least = 1, most = least): Scalar =>
  ({ session, effects }, args) => {
    if (args.length < least || args.length > most) return undefined;
    if (!effects) throw new SqlError('0A000', 'Meta-functions can be used only in a SELECT without FROM or WHERE');
    if (args.some(({ value }, at) => value === undefined || value === null || (at === 0 && typeof value !== 'string')))
      throw new SqlError('22023', 'The argument of a meta-function must be a constant string');
    const [answer, effect] = plan(session, ...args.map(({ value }) => String(value)));
    effects.push(effect);
    return constant(answer, typeof answer === 'string' ? varchar(65_000) : INT);
  };

const overPartitions = (move: typeof movePartitions, answer: string) =>
  meta(
    (session, source, min, max, target, split) => [
      answer,
      () => move(session, source, target, { min, max, forceSplit: split === 'true' }),
    ],
    4,
    5,
  );

/**
 * An empty name means every table that the user may analyze.
 * ANALYZE_STATISTICS needs INSERT, UPDATE or DELETE. Guess: those rights, and that it commits.
 */
const analyze: Plan = (session, name, ...range) => {
  const { database, settings, user } = session;
  const table = name ? database.catalog.table(parseName(name), settings.searchPath) : undefined;
  if (table) demand(user, table, (['update', 'delete'] as const).find((right) => may(user, right, table)) ?? 'insert');
  if (range.length > 0 && !table?.layout.partition) throw new SqlError('42V16', `Table "${name}" is not partitioned`);
  function effect(): void {
    database.ledger.analysed.push([fromBytes(table?.name ?? ''), ...range]);
    session.commit();
  }
  return [0n, effect];
};

/** The scope is a table, a view or a schema. */
const exporting =
  (projections: boolean): Plan =>
  ({ database, settings, user }, destination, scope) => {
    if (destination !== '') throw unsupported('a script in a file');
    const [name, { catalog }] = [parseName(scope), database];
    const isSchema = name.schema === undefined && !catalog.find(name, settings.searchPath);
    const relations = isSchema
      ? [...catalog.schema(name.name).relations.values()].sort((a, b) => (a.name < b.name ? -1 : 1))
      : [catalog.find(name, settings.searchPath) ?? catalog.table(name, settings.searchPath)];
    const policies = database.options.version.exportsPolicies && !database.has('policies-not-exported');
    return [
      scriptOf(
        relations.filter((each) => maySee(user, each)),
        { policies, projections },
      ),
      () => {},
    ];
  };

function ownFlexTable({ database, settings, user }: Session, name: string) {
  const table = database.catalog.table(parseName(name), settings.searchPath);
  demand(user, table, 'owner');
  const { keys, view } = flexOf(table);
  return { table, keys: `${table.schema.name}.${keys.name}`, view: `${table.schema.name}.${view.name}` };
}

/** Functions that act on the server, once for each statement. */
export const META_FUNCTIONS = {
  analyze_statistics: meta(analyze),
  analyze_statistics_partition: meta(analyze, 3),
  copy_table: meta(
    (session, source, target) => [`Copied table ${source} to ${target}`, () => copyTable(session, source, target)],
    2,
  ),
  move_partitions_to_table: overPartitions(movePartitions, 'Partitions moved'),
  swap_partitions_between_tables: overPartitions(swapPartitions, 'Partitions swapped'),
  compute_flextable_keys: meta((session, name) => {
    const { table, keys } = ownFlexTable(session, name);
    return [`Please see ${keys} for updated keys`, () => computeKeys(session, table)];
  }),
  compute_flextable_keys_and_build_view: meta((session, name) => {
    const { table, keys, view } = ownFlexTable(session, name);
    return [
      `Please see ${keys} for updated keys\nThe view ${view} is ready for querying`,
      async () => buildView(session, table, await computeKeys(session, table)),
    ];
  }),
  export_tables: meta(exporting(false), 2),
  export_objects: meta(exporting(true), 2, 3),
  set_client_label: meta((session, label) => [
    `client_label set to ${label}`,
    () => {
      session.label = label;
    },
  ]),
  // It answers before the session has ended.
  // Guess: the closed session gets FATAL 57V01. An unknown id is 22023, and another user's is 42501.
  close_session: meta(({ database, user }, id) => {
    const target = [...database.sessions].find(({ name }) => name === id);
    if (!target) throw new SqlError('22023', `Session "${id}" does not exist`);
    if (!user.superuser && target.user !== user)
      throw new SqlError('42501', `Permission denied for session ${id}`, 4367);
    return ['Session close command sent. Check v_monitor.sessions for progress.', () => target.terminate()];
  }),
};
