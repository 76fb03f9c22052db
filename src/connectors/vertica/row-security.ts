// Access policies. Only a superuser sees all of v_catalog.access_policy, but anyone may export a table's definition.

import { unquote } from '../../core/column-names.js';
import { findTable } from '../../database/catalogue.js';
import { type Database, queryValue } from '../../database/database.js';
import type { Findings, Policy } from '../../database/safeguards.js';
import { mayRead, tablesIn } from '../../database/sql/mentions.js';
import { quoteTable, quoteText, showTable, sqlFile } from '../../database/sql/quoting.js';
import { tokenize } from '../../database/sql/user-sql.js';
import type { Table } from '../../database/table.js';
import { ifRefused } from '../../database/wire/server-errors.js';
import type { QualifiedName, TableName } from '../../spi/plan.js';
import type { Session } from '../../spi/session.js';

const SYSTEM_SCHEMA = /^v_(catalog|monitor|internal)$/i;

/** The enabled policies in the table's script, which may also hold the tables that it refers to. */
export async function exportedPolicies(session: Session, table: QualifiedName): Promise<Policy[]> {
  const script = await session.query(`SELECT EXPORT_TABLES('', ${quoteText(quoteTable(table))})`);
  const tokens = tokenize(script.join('\n'), {}).map(({ text }) => text);
  const words = tokens.map((text) => text.toUpperCase());
  return words.flatMap((_, start) => {
    if (words.slice(start, start + 4).join(' ') !== 'CREATE ACCESS POLICY ON') return [];
    const [subject, end] = [words.indexOf('FOR', start), words.indexOf(';', start)];
    const name = tokens
      .slice(start + 4, subject)
      .map(unquote)
      .join('');
    const own = `.${table.schema}.${table.name}`.toLowerCase().endsWith(`.${name.toLowerCase()}`);
    if (!own || words[end - 1] === 'DISABLE') return [];
    const column = words[subject + 1] === 'COLUMN' ? unquote(String(tokens[subject + 2])) : undefined;
    return { table: showTable(table), column };
  });
}

/** For versions whose scripts may lack them. The vendor documents `is_policy_enabled` as a boolean and shows a word. */
async function listedPolicies(session: Session, table: QualifiedName): Promise<Policy[]> {
  const rows = await session.query(sqlFile('vertica/policies.sql', { table: `${table.schema}.${table.name}` }));
  return rows
    .filter(([enabled]) => /^(t|enabled)/i.test(String(enabled)))
    .map(([, type, column]) => ({
      table: showTable(table),
      column: /^column/i.test(String(type)) ? String(column) : undefined,
    }));
}

/** The vendor says so from version 11 on. */
export async function exportsPolicies(session: Session): Promise<boolean> {
  return Number(/v(\d+)/.exec((await queryValue(session, 'SELECT VERSION()')) ?? '')?.[1]) >= 11;
}

/** Undefined where the server will not say. */
export async function policiesOn(session: Session, table: QualifiedName): Promise<Policy[] | undefined> {
  const listed = await listedPolicies(session, table).catch(ifRefused);
  if (listed?.length) return listed;
  // A user who was granted the list sees only their own tables in it.
  const exported = await exportedPolicies(session, table).catch(ifRefused);
  return exported?.length || listed || (await exportsPolicies(session)) ? (exported ?? listed) : undefined;
}

/** A bare name that our search path lacks may be on that of a view's author. What follows a FROM may also be a column. */
async function tablesNamed(database: Database, session: Session, wanted: TableName): Promise<Table[]> {
  const table = await findTable(database, session, wanted, true).catch(
    wanted.schema && !wanted.namespaces ? undefined : ifRefused,
  );
  return table ? [table] : wanted.schema ? [] : database.findTables(session, wanted.name);
}

export async function findPolicies(database: Database, session: Session, queries: string[]): Promise<Findings> {
  const found: Findings = { policies: [], unseen: [] };
  // A view's definition joins the set, and so has its turn.
  const texts = new Set(queries);
  for (const sql of texts) {
    for (const parts of tablesIn(sql)) {
      const [name = '', schema, outer] = parts.map(unquote).reverse();
      if (SYSTEM_SCHEMA.test(schema ?? '')) continue;
      const place = outer ? { schema: `${outer}.${schema}`, namespaces: [outer] } : { schema };
      const tables = await tablesNamed(database, session, { ...place, name });
      if (tables.length === 0 && schema && !queries.includes(sql)) found.unseen.push(showTable({ schema, name }));
      for (const table of tables) {
        const definition = table.isView ? await definitionOf(session, table) : undefined;
        const policies = table.isView ? undefined : await policiesOn(session, table);
        if (definition) texts.add(definition);
        else if (policies) found.policies.push(...policies.filter(({ column }) => !column || mayRead(sql, column)));
        else found.unseen.push(showTable(table));
      }
    }
  }
  return found;
}

function definitionOf(session: Session, { schema, name }: QualifiedName): Promise<string | undefined> {
  return queryValue(session, sqlFile('vertica/view.sql', { schema, name })).catch(ifRefused);
}
