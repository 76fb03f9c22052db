import { unquote } from '../../core/column-names.js';
import { targetError } from '../../core/errors.js';
import type { Findings, RowSecurity, Safeguards } from '../../database/safeguards.js';
import { mayRead, tablesIn } from '../../database/sql/mentions.js';
import { quoteName, quoteTable, showTable } from '../../database/sql/quoting.js';
import { ifRefused } from '../../database/wire/server-errors.js';
import type { QualifiedName } from '../../spi/plan.js';
import { asLastSeen } from './catalogue.js';
import { dialect } from './dialect.js';
import type { SnowflakeSession } from './session.js';

/** Who may read the table and who owns it, as REVOKE names them. A database role may come with its database's name. */
async function grantees(session: SnowflakeSession, table: QualifiedName) {
  const grants = await session.records(`SHOW GRANTS ON TABLE ${quoteTable(table)}`);
  const holding = (privilege: string) =>
    grants
      .filter((grant) => grant.privilege === privilege)
      .map(({ granted_to: kind, grantee_name: name }) => {
        const own = kind === 'DATABASE_ROLE' ? String(name).replace(/^("[^"]*"|[^".]*)\./, '') : String(name);
        return `${kind?.replaceAll('_', ' ')} ${quoteName(unquote(own))}`;
      });
  const owners = holding('OWNERSHIP');
  return { owners, readers: holding('SELECT').filter((reader) => !owners.includes(reader)) };
}

export const safeguards: Safeguards<SnowflakeSession> = {
  async collations(session, table) {
    const described = await asLastSeen(session, table);
    return new Map(described.flatMap(({ column, collation }) => (collation ? [[column.name, collation]] : [])));
  },

  spelling: (value) => `${value} COLLATE 'utf8'`,

  retyping: async (session, table, { name }) =>
    (await asLastSeen(session, table)).find(({ column }) => column.name === name)?.collation ?? '',

  // No statement sets a sequence's next value, or an identity column's.
  async sequences(session, table, among) {
    const names = (await asLastSeen(session, table)).flatMap(({ column, hasSequence }) =>
      hasSequence ? column.name : [],
    );
    const advance = async () =>
      'Snowflake cannot advance it: give the column a sequence that starts past the loaded values';
    return among.filter(({ name }) => names.includes(name)).map((column) => ({ column, advance }));
  },

  // A permanent table's rows are billed for seven days of Fail-safe after it is dropped.
  shortLived: 'TRANSIENT',

  async conceal(session, table, target) {
    const { readers } = await grantees(session, table);
    if (readers.length === 0) return;
    for (const reader of readers)
      await session.execute(`REVOKE SELECT ON TABLE ${quoteTable(table)} FROM ${reader}`).catch(ifRefused);
    // Under managed access a table's owner may not revoke, and a REVOKE that does nothing still succeeds.
    const left = (await grantees(session, table)).readers;
    const allowed = target && left.length > 0 ? Object.values(await grantees(session, target)).flat() : [];
    const stranger = left.find((reader) => !allowed.includes(reader));
    if (!stranger) return;
    throw targetError(
      'staging_readable',
      `${stranger} could read the staged rows in ${showTable(table)}, and that cannot be revoked`,
      'Name a schema without future grants with --work-schema',
    );
  },
};

/** A plan shows a row access policy to any role, and DESCRIBE shows a masking policy that is set on a column. */
const FILTERED = /^"?(.*) \(\+ RowAccessPolicy\)/;

export const rowSecurity: RowSecurity<SnowflakeSession> = {
  async find(session, queries) {
    const found: Findings = { policies: [], unseen: [] };
    for (const sql of queries) {
      const steps = await session.records(`EXPLAIN USING TABULAR ${sql}`).catch(ifRefused);
      if (!steps) found.unseen.push('the query');
      // A scan names the table behind a view, with the columns that are read from it.
      const reads = tablesIn(sql, dialect).map((parts) => ({ table: parts.join('.'), columns: sql, scanned: false }));
      for (const { operation, objects, expressions } of steps ?? []) {
        const table = FILTERED.exec(objects ?? '')?.[1];
        if (table) found.policies.push({ table });
        if (operation === 'TableScan' && objects)
          reads.push({ table: objects, columns: expressions ?? '', scanned: true });
      }
      for (const { table, columns, scanned } of reads) {
        const described = await session.records(`DESCRIBE TABLE ${table}`).catch(ifRefused);
        if (!described && scanned) found.unseen.push(table);
        const masked = (described ?? []).flatMap((column) => (column['policy name'] ? String(column.name) : []));
        found.policies.push(
          ...masked.filter((column) => mayRead(columns, column, dialect)).map((column) => ({ table, column })),
        );
      }
    }
    return found;
  },
};
