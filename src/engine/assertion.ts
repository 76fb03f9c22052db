// An `assert` entry: a query on the target that must give no rows.

import { targetError } from '../core/errors.js';
import { CHECK_FAILED, showRow } from '../core/guards.js';
import { plural } from '../core/units.js';
import { openDatabaseAt } from '../database/connector.js';
import { queryValue, withSession } from '../database/database.js';
import { subquery } from '../database/sql/selection.js';
import { fragment } from '../database/sql/user-sql.js';
import type { Opening } from '../spi/connector.js';
import { capabilitiesOf } from '../spi/registry.js';

const [SHOWN_ROWS, SHOWN_COLUMNS] = [5, 8];

export async function checkAssertion(sql: string, opening: Opening): Promise<void> {
  const database = await openDatabaseAt(opening, 'target', { runsUsersSql: true });
  await withSession(database, opening.signal, async (session) => {
    // As a subquery it is no statement that writes. The transaction also stops a function that would.
    const query = fragment(sql, 'assert', database.dialect);
    if (capabilitiesOf(opening.address).readOnlyTransactions) await session.execute('BEGIN TRANSACTION READ ONLY');
    const count = Number(await queryValue(session, `SELECT COUNT(*) FROM ${subquery(query)}`));
    if (count === 0) return;
    const columns = (await database.describeQuery(session, query)).slice(0, SHOWN_COLUMNS);
    const rows = await session.query(`SELECT * FROM ${subquery(query)} LIMIT ${SHOWN_ROWS}`);
    const shown = rows.map((row) => showRow(columns, row));
    throw targetError(
      CHECK_FAILED,
      `The assertion found ${plural(count, 'row')}${count > rows.length ? ', such as' : ':'} (${shown.join('), (')})`,
      'Correct the rows or the query, and resume',
    );
  }).finally(() => database.close?.());
}
