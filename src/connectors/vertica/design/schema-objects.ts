import type { CopiedTable, SchemaObjects, SchemaPlan, SchemaStatement } from '../../../database/schema-objects.js';
import { quoteName, quoteSchema, quoteTable, showTable, sqlFile } from '../../../database/sql/quoting.js';
import { LOG_TABLE } from '../../../database/target/ledger.js';
import { ifRefused } from '../../../database/wire/server-errors.js';
import type { Session } from '../../../spi/session.js';
import { findTables, inheritingIn, inherits } from '../catalogue.js';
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
    for (const { name, columns: own, parent, parentColumns } of table
      ? (await readDefinition(source, table)).references
      : []) {
      const what = `the foreign key ${name} of ${showTable(from)}`;
      const other = tables.find((each) => keyOf(each.from) === keyOf(parent));
      const ends = [
        own.map((column) => columns.get(column)),
        parentColumns.map((column) => other?.columns.get(column)),
      ];
      if (!other || ends.flat().includes(undefined)) {
        planned.left.push(
          `${what}, because ${other ? 'one of its columns' : showTable(parent)} is not copied as it is`,
        );
        continue;
      }
      const [ours, theirs] = ends.map((names) => names.map((column) => quoteName(String(column))).join(', '));
      const action = `ADD CONSTRAINT ${quoteName(name)} FOREIGN KEY (${ours}) REFERENCES ${quoteTable(other.to)} (${theirs})`;
      planned.statements.push({ what, sql: `ALTER TABLE ${quoteTable(to)} ${action}` });
    }
  }
  return planned;
}

/** A right on a schema reaches every table in it that inherits, so those must be the ones that do in the source. */
async function planGrants(
  source: Session,
  target: Session,
  tables: CopiedTable[],
  views: Moved[],
): Promise<SchemaPlan> {
  // Policies are not copied, so a grant would show what they hide.
  for (const { from } of tables)
    if ((await policiesOn(source, from))?.length !== 0)
      return { statements: [], left: [`every grant, because ${showTable(from)} may have an access policy`] };
  const [closing, granting, left]: [SchemaStatement[], SchemaStatement[], string[]] = [[], [], []];
  const relations = [
    ...tables.map((table) => ({ ...table, type: 'TABLE' as const })),
    ...views.map((view) => ({ ...view, type: 'VIEW' as const, created: true })),
  ];
  /** By their names in the target, those that will inherit only if they do in the source. */
  const alike = new Set<string>();
  for (const { type, from, to, created } of relations) {
    const [shown, isInheriting] = [showTable(from), await inherits(source, from).catch(ifRefused)];
    const alter = (how: string) => `ALTER ${type} ${quoteTable(to)} ${how} SCHEMA PRIVILEGES`;
    if (isInheriting) granting.push({ what: `the rights that ${shown} inherits`, sql: alter('INCLUDE') });
    else if (created)
      closing.push({ what: `the EXCLUDE SCHEMA PRIVILEGES setting of ${shown}`, sql: alter('EXCLUDE'), needed: true });
    if (isInheriting || created) alike.add(keyOf(to));
    for (const { grantee, on } of await grantsOn(source, from, type))
      granting.push({ what: `the rights of ${grantee} on ${shown}`, sql: on(quoteTable(to)) });
  }
  for (const { from, to } of new Map(
    relations.map((each) => [`${each.from.schema} ${each.to.schema}`, each]),
  ).values()) {
    const inheriting = await inheritingIn(target, to.schema).catch(ifRefused);
    const isShared = inheriting?.some((name) => name !== LOG_TABLE && !alike.has(keyOf({ ...to, name }))) ?? true;
    for (const { grantee, rights, on } of await grantsOn(source, { ...from, name: from.schema }, 'SCHEMA')) {
      const safe = isShared ? rights.filter((right) => right === 'USAGE' || right === 'CREATE') : rights;
      const what = `the rights of ${grantee} on the schema ${from.schema}`;
      if (safe.length > 0) granting.push({ what, sql: on(`SCHEMA ${quoteSchema(to)}`, safe) });
      if (safe.length < rights.length)
        left.push(`some of ${what}, because other tables of ${to.schema} would inherit them`);
    }
  }
  return { statements: [...closing, ...granting], left };
}

export const schemaObjects: SchemaObjects<VerticaSession> = {
  async plan(source, target, copy) {
    const views = await planViews(source, target, copy);
    const parts = [await planReferences(source, copy.tables), views];
    if (copy.grants) parts.push(await planGrants(source, target, copy.tables, views.copied));
    return { statements: parts.flatMap(({ statements }) => statements), left: parts.flatMap(({ left }) => left) };
  },
};
