// Which tables and views a selection reads. It goes by the names in the SQL, so it may find too many.

import { closestMatch } from 'leven';
import { matches, splitAtCommas, unquote } from '../../core/column-names.js';
import type { QualifiedName, TableName } from '../../spi/plan.js';
import type { Session } from '../../spi/session.js';
import type { SourceDatabase } from '../database.js';
import { parseTableName, sqlFile } from '../sql/quoting.js';
import type { Descent } from '../table.js';
import type { Part } from './snapshot.js';
export interface Relation extends QualifiedName {
  /** Only a view has one. It is empty where the user may not see it. */
  definition?: string | undefined;
}

const NAME = /"(?:[^"]|"")*"|`[^`]*`|[\p{L}_][\p{L}\d_$]*/gu;
const DOTTED = new RegExp(`'[^']*'|(?:${NAME.source})(?:\\s*\\.\\s*(?:${NAME.source}))*`, 'gu');

/** `kind` is the folder of the database's catalogue queries. */
export async function listRelations(session: Session, kind: string, what: 'tables' | 'views'): Promise<Relation[]> {
  return (await session.query(sqlFile(`${kind}/${what}.sql`))).map(([schema, name, definition]) => ({
    schema: String(schema),
    name: String(name),
    definition: what === 'views' ? (definition ?? '') : undefined,
  }));
}

function namedIn(sql: string, known: Relation[]): Relation[] {
  const bare = (part: string) => unquote(part.replace(/^`(.*)`$/s, '$1')).toLowerCase();
  const names = new Set(
    (sql.match(DOTTED) ?? [])
      .filter((text) => !text.startsWith("'"))
      // The first of three parts may be a namespace, which the catalogue has as part of the schema's name.
      .flatMap((text) => [-2, -3].map((from) => (text.match(NAME) ?? []).slice(from).map(bare).join('.'))),
  );
  return known.filter(({ schema, name }) => [name, `${schema}.${name}`].some((each) => names.has(each.toLowerCase())));
}

/** Whether a part may read anything but its own table. */
export function readsOthers({ selection: { query, where }, table }: Part): boolean {
  return !table || table.isView || /\bselect\b/i.test(where ?? '') || (query?.match(/\bselect\b/gi)?.length ?? 0) > 1;
}

/** Those of `known` that it reads, through views too. */
export function relationsOf({ selection: { from, where } }: Part, known: Relation[]): Relation[] {
  const found = new Set(namedIn(`${from}\n${where ?? ''}`, known));
  for (const { definition } of found) for (const inner of namedIn(definition ?? '', known)) found.add(inner);
  return [...found];
}

/** A table may show the rows of those that inherit from it, unless `--exclude` names them. */
const isSameTable = (a: QualifiedName, b: QualifiedName) => a.schema === b.schema && a.name === b.name;

export function isExcluded(exclude: string[] | undefined, { schema, name }: QualifiedName): boolean {
  const patterns = (exclude ?? []).flatMap(splitAtCommas).map((item) => parseTableName(item, '--exclude', true));
  return patterns.some((each) => matches(each.schema ?? '*', schema) && matches(each.name, name));
}

/** The condition that leaves out the rows of the excluded children, and of theirs. */
export function withoutChildren(descents: Descent[], table: QualifiedName, exclude: string[]) {
  const named = descents.filter(({ child, ancestor }) => isSameTable(ancestor, table) && isExcluded(exclude, child));
  const below = descents.filter(({ ancestor }) => named.some(({ child }) => isSameTable(child, ancestor)));
  const ids = new Set([...named, ...below].map(({ id }) => id));
  return ids.size > 0 ? `tableoid <> ALL ('{${[...ids]}}'::oid[])` : undefined;
}

/** The table whose name is a slip or two away from one that does not exist. `kind` is as for `listRelations`. */
export async function nearestTable(
  database: SourceDatabase,
  session: Session,
  kind: string,
  wanted: TableName,
): Promise<TableName | undefined> {
  const isThere = (schema: string, visible: boolean) =>
    wanted.schema ? schema.toLowerCase() === wanted.schema.toLowerCase() : visible;
  const rows = await (database.listTables?.(session, isThere) ?? session.query(sqlFile(`${kind}/tables.sql`)));
  const names = rows.flatMap(([schema, name, visible]) =>
    isThere(String(schema), /^t/.test(visible ?? '')) ? String(name) : [],
  );
  const maxDistance = Math.max(2, Math.floor(wanted.name.length / 3));
  const found = closestMatch(
    wanted.name.toLowerCase(),
    names.map((name) => name.toLowerCase()),
    { maxDistance },
  );
  const name = names.find((each) => each.toLowerCase() === found);
  return name === undefined ? undefined : { ...wanted, name };
}
