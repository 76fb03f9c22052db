import { closestMatch } from 'leven';
import type { TableName } from '../../spi/plan.js';
import type { Session } from '../../spi/session.js';
import type { SourceDatabase } from '../database.js';
import { sqlFile } from '../sql/quoting.js';

/** The table whose name is a slip or two away from one that does not exist. `kind` names the folder in `sql/`. */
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
