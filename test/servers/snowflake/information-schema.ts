// INFORMATION_SCHEMA's TABLES, COLUMNS and SCHEMATA.
// Guess: LAST_ALTERED follows ALTER TABLE, as documented, and ignores DML, which a real account counts too.
import { lacks } from './errors.js';
import type { Session } from './session.js';
import { listedTables } from './staleness.js';
import { literal } from './store.js';
import type { Token } from './tokens.js';
import { catalogName } from './types.js';

/** Headings are `NAME` or `NAME:TYPE`. Those beyond the end of a row are NULL. */
function relation(headings: string, rows: (string | undefined)[][]): string {
  const columns = headings.split(/\s+/).map((heading) => heading.split(':'));
  const casts = columns.map(([name, type = 'VARCHAR'], i) => `CAST(v[${i + 1}] AS ${type}) AS "${name}"`);
  // One constant binds much faster than a SELECT for each row.
  return `(SELECT ${casts} FROM (SELECT unnest(from_json(${literal(JSON.stringify(rows))}, '[["VARCHAR"]]')) AS v))`;
}
const constants = (...values: unknown[]) => values.map((value) => (value == null ? undefined : String(value)));
const yesNo = (value: unknown) => (value ? 'YES' : 'NO');

export const writtenDefault = (tokens?: Token[]) =>
  tokens?.map((t) => (t.kind === 'string' ? literal(t.text) : t.kind === 'group' ? '()' : t.text)).join('');

export function informationView(session: Session, database: string, view: string): string {
  const sql = storedView(session, database, view);
  // Counting every table's rows is slow, so it is done only for a statement that can show the counts.
  if (view !== 'TABLES' || !/row_count|\*/i.test(session.record.statements.at(-1))) return sql;
  const counts = session.account.objects.Table.map(
    (table) =>
      `WHEN ["TABLE_SCHEMA", "TABLE_NAME"] = [${table.path.slice(1).map(literal)}] THEN (SELECT count(*) FROM ${session.view(table)})`,
  );
  return `(SELECT CASE WHEN false THEN 0 ${counts.join(' ')} END AS "ROW_COUNT", * FROM ${sql})`;
}

function storedView(session: Session, database: string, view: string): string {
  const { schemas } = session.account;
  const { role } = session.record;
  const tables = listedTables(session).filter(({ path }) => path[0] === database);
  if (view === 'SCHEMATA')
    return relation(
      `CATALOG_NAME SCHEMA_NAME SCHEMA_OWNER IS_TRANSIENT IS_MANAGED_ACCESS RETENTION_TIME:INT CREATED:TIMESTAMPTZ
      LAST_ALTERED:TIMESTAMPTZ COMMENT`,
      [...schemas, [database, 'INFORMATION_SCHEMA']]
        .filter((path) => path[0] === database)
        .map((path) => constants(...path, role, 'NO', 'NO', 1)),
    );
  if (view === 'TABLES')
    return relation(
      `TABLE_CATALOG TABLE_SCHEMA TABLE_NAME TABLE_OWNER TABLE_TYPE IS_TRANSIENT IS_TEMPORARY COMMENT
      CREATED:TIMESTAMPTZ LAST_ALTERED:TIMESTAMPTZ RETENTION_TIME:INT BYTES:BIGINT CLUSTERING_KEY`,
      tables.map((table) => {
        const { path, owner, transient, comment, created, altered = created } = table;
        const kind = owner ? 'TEMPORARY TABLE' : 'BASE TABLE';
        return constants(
          ...path,
          role,
          kind,
          yesNo(transient),
          yesNo(owner),
          comment,
          created.toJSON(),
          altered.toJSON(),
          1,
        );
      }),
    );
  if (view !== 'COLUMNS') throw lacks(`INFORMATION_SCHEMA.${view}`);
  return relation(
    `TABLE_CATALOG TABLE_SCHEMA TABLE_NAME COLUMN_NAME ORDINAL_POSITION:INT COLUMN_DEFAULT IS_NULLABLE DATA_TYPE
    CHARACTER_MAXIMUM_LENGTH:INT CHARACTER_OCTET_LENGTH:INT NUMERIC_PRECISION:INT NUMERIC_PRECISION_RADIX:INT
    NUMERIC_SCALE:INT DATETIME_PRECISION:INT IS_IDENTITY COLLATION_NAME COMMENT`,
    tables.flatMap(({ path, columns }) =>
      columns.map(({ name, type, nullable, default: fallback, identity, collation }, i) => {
        const { kind, length, precision, scale } = type;
        const characters =
          kind === 'text' ? [length, Math.min(length * 4, Math.max(length, 2 ** 26))] : [length, length];
        const digits = kind === 'fixed' ? [precision, 10, scale, null] : [null, null, null, scale];
        return constants(
          ...path,
          name,
          i + 1,
          writtenDefault(fallback),
          yesNo(nullable),
          catalogName(type),
          ...characters,
          ...digits,
          yesNo(identity),
          collation,
        );
      }),
    ),
  );
}
