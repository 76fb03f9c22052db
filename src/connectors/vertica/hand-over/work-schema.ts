import { quoteSchema, quoteTable } from '../../../database/sql/quoting.js';
import { isRefusal } from '../../../database/wire/server-errors.js';
import type { QualifiedName } from '../../../spi/plan.js';
import type { Session } from '../../../spi/session.js';
import { inherits } from '../catalogue.js';

/** No catalogue table says whether a schema passes its rights on, so an empty table is made there to see. */
export async function moveToSchema(session: Session, table: QualifiedName, standIn: QualifiedName): Promise<boolean> {
  const drop = `DROP TABLE IF EXISTS ${quoteTable(standIn)} CASCADE`;
  let isInheriting: boolean;
  try {
    await session.execute(drop);
    await session.execute(`CREATE TABLE ${quoteTable(standIn)} (one INT)`);
    isInheriting = await inherits(session, standIn);
    await session.execute(drop);
    await session.execute(`ALTER TABLE ${quoteTable(table)} SET SCHEMA ${quoteSchema(standIn)}`);
  } catch (error) {
    if (isRefusal(error)) return false;
    throw error;
  }
  const moved = quoteTable({ ...standIn, name: table.name });
  if (isInheriting) await session.execute(`ALTER TABLE ${moved} INCLUDE SCHEMA PRIVILEGES`);
  return true;
}
