// The functions that give one table's storage to another, and write no row.
// All three need equal columns, partitions, projections, keys and checks, and enforce the target's keys. A range that
// cuts a partition group needs `force-split`, which writes that group again.
// Vendor: COPY_TABLE (11.0), MOVE_PARTITIONS_TO_TABLE (8.1), SWAP_PARTITIONS_BETWEEN_TABLES (12.0).
// Guess: they commit before and after, lock as I or O, and refuse a table with a policy (doctor: `copy-table-commit`
// and the like).
import { fold } from '../bytes.js';
import { cast } from '../compile/coerce.js';
import { constant, newContext } from '../compile/typed.js';
import { SqlError } from '../errors.js';
import type { Expression } from '../sql/ast.js';
import { parseName } from '../sql/parse-name.js';
import { spellExpression } from '../sql/spell.js';
import { typeName, varchar } from '../types/types.js';
import { storageName, type Table } from './catalog.js';
import { addContainers, type Container, groupSql, groupsWhere, overRows } from './containers.js';
import { changeRows } from './dml.js';
import { validateWrite } from './keys.js';
import type { Need } from './rights.js';
import type { Session } from './session.js';

export interface PartitionRange {
  min: string;
  max: string;
  forceSplit: boolean;
}

const spelled = (expression: Expression | false | undefined) =>
  expression ? fold(spellExpression(expression, '')) : '';
const names = (list: string[]) => fold(list.join());

/** What both tables must agree in. */
function attributesOf({ columns, layout, projections, keys, checks }: Table): Record<string, string[]> {
  return {
    'column definitions': columns.map(({ name, type, notNull }) => `${fold(name)} ${typeName(type)} ${notNull}`),
    'partition clauses': [layout.partition, layout.partitionGroup].map(spelled),
    projections: projections
      .map(({ columns: own, sortedBy, segmentation }) =>
        [names(own.map(({ name }) => name)), names(sortedBy), spelled(segmentation)].join(' '),
      )
      .sort(),
    'key constraints': keys.map(({ primary, columns: own }) => `${primary} ${names(own)}`).sort(),
    'check constraints': checks.map(({ expression }) => spelled(expression)).sort(),
  };
}

async function lockBoth(session: Session, named: string[], needs: Need[][], mode: 'I' | 'O'): Promise<[Table, Table]> {
  if (!session.database.has('hand-over-stays-open')) session.commit();
  const from = await session.lockTable(parseName(String(named[0])), mode === 'I' ? 'S' : mode, needs[0] ?? []);
  const to = await session.lockTable(parseName(String(named[1])), mode, needs[1] ?? []);
  const refuse = (why: string) => new SqlError('42V16', `Tables "${from.name}" and "${to.name}" ${why}`);
  if (from === to) throw refuse('are one table');
  if ([from, to].some(({ temporary, external, flex }) => temporary || external || flex))
    throw refuse('must be ordinary tables');
  if ([from, to].some(({ policies }) => policies?.length)) throw refuse('must have no access policies');
  const [ours, theirs] = [from, to].map(attributesOf);
  const unlike = Object.keys(ours ?? {}).find((what) => String(ours?.[what]) !== String(theirs?.[what]));
  if (unlike) throw refuse(`have different ${unlike}`);
  return [from, to];
}

interface Parcel {
  from: Table;
  to: Table;
  /** Selects its rows as they were before the function changed anything. */
  rows: string;
  containers: Container[];
  /** Of those, the ones that hold no other row. */
  whole: Container[];
}

async function parcelOf(session: Session, from: Table, to: Table, range?: PartitionRange): Promise<Parcel> {
  const visible = `(${session.visibleRows(from)})`;
  if (!range) return { from, to, rows: visible, containers: from.containers, whole: [] };
  if (!from.layout.partition) throw new SqlError('42V16', `Table "${from.name}" is not partitioned`);
  const key = overRows(session, from, from.layout.partition);
  const bound = (text: string) =>
    cast(newContext(session), { ...constant(text, varchar(65_000)), untyped: true }, key.type).sql;
  const within = `coalesce(${key.sql} BETWEEN ${bound(range.min)} AND ${bound(range.max)}, false)`;
  const inside = await groupsWhere(session, from, within);
  const cut = (await groupsWhere(session, from, `NOT ${within}`)).filter((group) => inside.includes(group));
  if (cut.length > 0 && !range.forceSplit)
    throw new SqlError('55000', `The range of partition keys covers only a part of a container of "${from.name}"`);
  if (cut.length > 0) {
    const split = `${groupSql(session, from)} IN (${cut.map((group) => `'${group.replaceAll("'", "''")}'`)})`;
    const counted = await session.duck.runAndReadAll(`SELECT count(*) FROM ${storageName(from)} WHERE ${split}`);
    session.database.ledger.account(from).rowsWritten += Number(counted.getRows()[0]?.[0]);
  }
  const containers = from.containers.filter(({ group }) => inside.includes(group));
  const whole = containers.filter(({ group }) => !cut.includes(group));
  return { from, to, rows: `${visible} AND ${within}`, containers, whole };
}

/**
 * Rows keep their epoch, and no past epoch shows those that have left.
 * Guess: rows that are handed over keep their epoch. No result depends on it.
 */
async function deliver(session: Session, parcels: Parcel[], moves: boolean): Promise<void> {
  const { database } = session;
  const cleared: string[] = [];
  try {
    for (const { from, to, rows, containers } of parcels) {
      const write = session.openWrite(to);
      write.shownEpoch = Math.max(0, ...containers.map(({ write: { epoch, shownEpoch } }) => shownEpoch ?? epoch ?? 0));
      const select = `SELECT * REPLACE (${write.id} AS made, NULL AS gone) FROM ${storageName(from)} WHERE ${rows}`;
      write.rows = await changeRows(session, `INSERT INTO ${storageName(to)} ${select}`);
      const groups = containers.map(({ group }) => group);
      addContainers(session, write, groups, parcels.find((other) => other.from === to)?.whole.length);
    }
    for (const { from, rows, whole } of moves ? parcels : []) {
      const write = session.openWrite(from);
      write.rows = await changeRows(session, `UPDATE ${storageName(from)} SET gone = ${write.id} WHERE ${rows}`);
      write.onCommit = () => {
        from.containers = from.containers.filter((container) => !whole.includes(container));
      };
      cleared.push(`DELETE FROM ${storageName(from)} WHERE gone = ${write.id}`);
    }
    for (const { to } of parcels) await validateWrite(session, to);
  } catch (error) {
    throw error instanceof SqlError ? error.withSeverity('ROLLBACK') : error;
  }
  database.ledger.catalogChanges++;
  if (database.has('hand-over-stays-open')) return;
  session.commit();
  for (const sql of cleared) await session.duck.run(sql);
}

// It appends, and needs SELECT on the source and INSERT on the target. Vendor: COPY_TABLE (11.0).
export async function copyTable(session: Session, source: string, target: string): Promise<void> {
  const [from, to] = await lockBoth(session, [source, target], [['select'], ['insert']], 'I');
  await deliver(session, [await parcelOf(session, from, to)], false);
}

// It needs TRUNCATE on the source and INSERT on the target. Vendor: MOVE_PARTITIONS_TO_TABLE (8.1).
export async function movePartitions(session: Session, source: string, target: string, range: PartitionRange) {
  const [from, to] = await lockBoth(session, [source, target], [['truncate'], ['insert']], 'O');
  await deliver(session, [await parcelOf(session, from, to, range)], true);
}

// It needs TRUNCATE, INSERT and SELECT on both tables. Vendor: SWAP_PARTITIONS_BETWEEN_TABLES (12.0).
// Guess: after a swap, staging has the old rows (doctor: `swap-partitions`).
export async function swapPartitions(session: Session, staging: string, target: string, range: PartitionRange) {
  const needs: Need[] = ['truncate', 'insert', 'select'];
  const [a, b] = await lockBoth(session, [staging, target], [needs, needs], 'O');
  await deliver(session, [await parcelOf(session, a, b, range), await parcelOf(session, b, a, range)], true);
}
