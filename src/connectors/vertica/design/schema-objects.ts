import type { CopiedTable, SchemaObjects, SchemaPlan, SchemaStatement } from '../../../database/schema-objects.js';
import { ifRefused } from '../../../database/source/row-security.js';
import { quoteName, quoteSchema, quoteTable, showTable, sqlFile } from '../../../database/sql/quoting.js';
import type { Session } from '../../../spi/session.js';
import { findTables, inherits } from '../catalogue.js';
import { policiesOn } from '../row-security.js';
import type { VerticaSession } from '../session.js';
import { readDefinition } from './definition.js';
import { grantsOn } from './grants.js';
import { keyOf, type Moved, planViews } from './views.js';

/** Only a table that the run has made gets them. */
async function planReferences(source: VerticaSession, tables: CopiedTable[]): Promise<SchemaPlan> {
  const planned: SchemaPlan = { statements: [], left: [] };
  const referring = new Set<string>();
  for (const schema of new Set(tables.map(({ from }) => from.schema)))
    for (const [name] of await source.query(sqlFile('vertica/foreign-keys.sql', { schema })))
      referring.add(keyOf({ schema, name: String(name) }));
  for (const { from, to, columns } of tables.filter((each) => each.created && referring.has(keyOf(each.from)))) {
    const table = (await findTables(source, from.name)).find(({ schema }) => schema === from.schema);
    for (const { name, columns: own, parent } of table ? (await readDefinition(source, table)).references : []) {
      const what = `the foreign key ${name} of ${showTable(from)}`;
      const place = tables.find((other) => keyOf(other.from) === keyOf(parent))?.to;
      const missing = place ? own.find((column) => !columns.has(column)) : showTable(parent);
      const names = own.map((column) => quoteName(columns.get(column) ?? '')).join(', ');
      const action =
        place && `ADD CONSTRAINT ${quoteName(name)} FOREIGN KEY (${names}) REFERENCES ${quoteTable(place)}`;
      if (missing) planned.left.push(`${what}, because ${missing} is not copied as it is`);
      else planned.statements.push({ what, sql: `ALTER TABLE ${quoteTable(to)} ${action}` });
    }
  }
  return planned;
}

async function planGrants(source: Session, tables: Moved[], views: Moved[]): Promise<SchemaPlan> {
  // Policies are not copied, so a grant would show what they hide.
  for (const { from } of tables)
    if ((await policiesOn(source, from))?.length !== 0)
      return { statements: [], left: [`every grant, because ${showTable(from)} may have an access policy`] };
  const schemas = new Map([...tables, ...views].map((moved) => [`${moved.from.schema} ${moved.to.schema}`, moved]));
  const objects = [
    ...[...schemas.values()].map(({ from, to }) => ({
      type: 'SCHEMA' as const,
      from: { ...from, name: from.schema },
      sql: `SCHEMA ${quoteSchema(to)}`,
    })),
    ...tables.map(({ from, to }) => ({ type: 'TABLE' as const, from, sql: quoteTable(to) })),
    ...views.map(({ from, to }) => ({ type: 'VIEW' as const, from, sql: quoteTable(to) })),
  ];
  const statements: SchemaStatement[] = [];
  for (const { type, from, sql } of objects) {
    const shown = type === 'SCHEMA' ? `the schema ${from.name}` : showTable(from);
    for (const { grantee, on } of await grantsOn(source, from, type))
      statements.push({ what: `the rights of ${grantee} on ${shown}`, sql: on(sql) });
    if (type !== 'SCHEMA' && (await inherits(source, from).catch(ifRefused)))
      statements.push({
        what: `the rights that ${shown} inherits`,
        sql: `ALTER ${type} ${sql} INCLUDE SCHEMA PRIVILEGES`,
      });
  }
  return { statements, left: [] };
}

export const schemaObjects: SchemaObjects<VerticaSession> = {
  async plan(source, target, copy) {
    const views = await planViews(source, target, copy);
    const parts = [await planReferences(source, copy.tables), views];
    if (copy.grants) parts.push(await planGrants(source, copy.tables, views.copied));
    return { statements: parts.flatMap(({ statements }) => statements), left: parts.flatMap(({ left }) => left) };
  },
};
