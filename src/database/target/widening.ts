// A column is widened only once a value needs it, since an ALTER can be refused, and can rewrite a whole table.
// This plans wider types. Strings that cost their declared width are sized in widths.ts.

import { type Column, type ColumnType, isUntyped } from '../../core/columns.js';
import { BulkhaulError, type Lesson } from '../../core/errors.js';
import type { Plan, QualifiedName } from '../../spi/plan.js';
import type { Session } from '../../spi/session.js';
import type { Incoming } from '../../spi/target.js';
import { mapping } from '../../values/mapping.js';
import { widerType, withSpareDigits } from '../../values/widening.js';
import type { TargetDatabase } from '../database.js';
import type { TableOptions } from '../options.js';
import type { TargetDialect } from '../sql/dialect.js';
import { quoteName, quoteTable } from '../sql/quoting.js';
import type { History } from './log-entries.js';
import { type Resized, workTables } from './staging/work-tables.js';

interface Altering {
  database: TargetDatabase;
  session: Session;
  table: QualifiedName;
}

/** The source's own type, where it says what its values can be. */
function boundOf(from: Column, isRead: boolean, dialect: TargetDialect): ColumnType | undefined {
  return isRead || isUntyped(from) || from.inferred || dialect.needsExtent(from.type) ? undefined : from.type;
}

function declaredAs(type: ColumnType, dialect: TargetDialect): Pick<Column, 'declared' | 'type'> {
  const declared = dialect.declare(type);
  return { declared, type: dialect.parseType(declared) };
}

/** The column with a type that also holds the `needs`, if ALTER can give it one. `bound` is the source's own. */
function widened(
  to: Column,
  needs: ColumnType[],
  bound: ColumnType | undefined,
  dialect: TargetDialect,
): Column | undefined {
  const join = (types: ColumnType[]) =>
    types.reduce<ColumnType | undefined>((have, need) => have && widerType(have, need), to.type);
  const least = join(needs);
  if (!least || least === to.type) return undefined;
  const size = least.kind === 'decimal' ? least.size : undefined;
  const roomy = size && dialect.roomy?.({ digits: size.precision - size.scale, scale: size.scale });
  const wanted = [bound && join([bound, ...needs]), roomy, withSpareDigits(least), least];
  const holds = ({ type }: Pick<Column, 'type'>) => [to.type, ...needs].every((each) => widerType(type, each) === type);
  const found = wanted
    .flatMap((type) => (type ? declaredAs(type, dialect) : []))
    .find((column) => holds(column) && (dialect.canWiden?.(to.type, column.type) ?? true));
  return found && { ...to, ...found };
}

async function alterStatement(
  { database, session, table }: Altering,
  old: Column,
  { declared = '' }: Column,
): Promise<string | undefined> {
  const clauses = database.retyping ? await database.retyping(session, table, old, declared) : '';
  return clauses === undefined ? undefined : `${setDataType(table, old.name, declared)} ${clauses}`.trim();
}

export const setDataType = (table: QualifiedName, name: string, declared: string) =>
  `ALTER TABLE ${quoteTable(table)} ALTER COLUMN ${quoteName(name)} SET DATA TYPE ${declared}`;

const needsOf = (lesson: Lesson | undefined, { name }: Column) =>
  (lesson?.needs ?? []).flatMap(([column, type]) => (column === name ? [type] : []));

interface Following extends Altering {
  description: Incoming;
  history: History;
  options: TableOptions;
}

/** Which of the table's columns a load may widen: by default those of a table that a load created, unless `--type` gave them. */
async function permission({
  database,
  session,
  table,
  history,
  options,
}: Following): Promise<(column: Column) => boolean> {
  if (options.onNarrowColumn) return () => options.onNarrowColumn === 'widen';
  const { tableId, given = [] } = history.creation ?? {};
  const isOurs = !!tableId && tableId === (history.tableId ?? (await database.tableId(session, table)));
  return ({ name }) => isOurs && !given.includes(name);
}

/** Gives the columns as staging is to have them: wider where an earlier start found that they must be. */
export async function followValues(
  following: Following,
  { from, to, added, key = [] }: { from: Column[]; to: Column[]; added: number[]; key: number[] | undefined },
): Promise<{ columns: Column[]; resized: Resized[] }> {
  const {
    database: { dialect },
    description,
    options,
  } = following;
  const isNarrow = (column: Column, at: number) =>
    !added.includes(at) &&
    !column.growsTo &&
    !options.mode.keysAlone &&
    !from[at]?.audit &&
    !!mapping(from[at] as Column, column);
  const mayWiden = to.some(isNarrow) ? await permission(following) : () => false;
  const [columns, resized] = [[...to], [] as Resized[]];
  for (const [at, column] of to.entries()) {
    const source = from[at] as Column;
    // A fraction in a file's key is a bad row, and no change of schema.
    const isId = key.includes(at) && isUntyped(source) && column.type.kind === 'integer';
    if (!isNarrow(column, at) || !mayWiden(column)) continue;
    const needs = needsOf(description.lesson, column).filter((need) => !isId || need.kind === 'integer');
    if (needsOf(description.lesson, column).length === 0) columns[at] = { ...column, widens: true };
    const wider = widened(column, needs, boundOf(source, description.offer?.kind === 'files', dialect), dialect);
    const sql = wider && (await alterStatement(following, column, wider));
    if (!wider || !sql) continue;
    columns[at] = { ...wider, widens: needs.length === needsOf(description.lesson, column).length };
    resized.push({ name: column.name, declared: String(column.declared), altered: true, sql });
  }
  return { columns, resized };
}

/** Adds to the error of a value that does not fit its column the ALTER that would make room for it. */
export async function withAlter(
  error: BulkhaulError,
  altering: Altering,
  plan: Plan,
  options: TableOptions,
): Promise<BulkhaulError> {
  const { dialect } = altering.database;
  const at = plan.write.columns.findIndex((column) => needsOf(error.lesson, column).length > 0);
  const [from, to] = [plan.columns[at], plan.write.columns[at]];
  if (!from || !to || workTables(plan).added.includes(at)) return error;
  const wider = widened(to, needsOf(error.lesson, to), boundOf(from, plan.write.pull === 'files', dialect), dialect);
  const sql = wider && (await alterStatement(altering, to, wider));
  if (!sql) return error;
  const remedy = `Correct the value${options.onNarrowColumn ? '' : ', give --on-narrow-column widen'}, or run ${sql}`;
  return new BulkhaulError(error.problem, { ...error, remedy });
}
