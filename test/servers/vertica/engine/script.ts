// What EXPORT_OBJECTS and EXPORT_TABLES give.
// EXPORT_OBJECTS gives the tables that the user may see, with their projections. Vendor: EXPORT_OBJECTS (11.0).
// Any user may export a table to which they have access. Vendor: EXPORT_TABLES (10.1).
// The script has the table's policies. Vendor: EXPORT_TABLES (11.0). Version 9.2 is not said to, so it has none.
// Guess: the script shows policies to a user who does not own the table.
// Guess: the script's spelling (doctor: `layout`).
import type { Policy } from '../sql/ast.js';
import { spellExpression, spellIdentifier, spellName } from '../sql/spell.js';
import { typeName } from '../types/types.js';
import type { Projection, Reference, Table, View } from './catalog.js';

export interface Scripted {
  policies: boolean;
  projections: boolean;
}

const nameOf = ({ schema, name }: Table | View) => spellName({ schema: schema.name, name });
const list = (names: string[]) => names.map(spellIdentifier).join(', ');
const state = (enabled: boolean) => (enabled ? 'ENABLED' : 'DISABLED');

function definition(table: Table): string {
  const spell = (expression) => spellExpression(expression, table.name);
  const columns = table.columns.map(({ name, type, notNull, identity, default: value }) =>
    identity
      ? `${spellIdentifier(name)}  IDENTITY `
      : `${spellIdentifier(name)} ${typeName(type)}${notNull ? ' NOT NULL' : ''}${value ? ` DEFAULT ${value.text}` : ''}`,
  );
  const constraints = [
    ...table.keys.map(({ name, primary, columns: own, enabled }) => [
      name,
      `${primary ? 'PRIMARY KEY' : 'UNIQUE'} (${list(own)}) ${state(enabled)}`,
    ]),
    ...table.checks.map(({ name, expression, enabled }) => [name, `CHECK (${spell(expression)}) ${state(enabled)}`]),
  ].map(([name, sql]) => `CONSTRAINT ${spellIdentifier(String(name))} ${sql}`);
  const { partition, partitionGroup } = table.layout;
  const grouping = partitionGroup ? ` GROUP BY (${spell(partitionGroup)})` : '';
  const partitioning = partition ? `\nPARTITION BY (${spell(partition)})${grouping}` : '';
  const lines = [...columns, ...constraints].map((line) => `    ${line}`).join(',\n');
  return `CREATE ${table.flex ? 'FLEX ' : ''}TABLE ${nameOf(table)}\n(\n${lines}\n)${partitioning}`;
}

function foreignKey(table: Table, { name, columns, parent, parentColumns }: Reference): string {
  const theirs = parentColumns ?? parent.keys.find(({ primary }) => primary)?.columns ?? [];
  return `ALTER TABLE ${nameOf(table)} ADD CONSTRAINT ${spellIdentifier(name)} FOREIGN KEY (${list(columns)}) references ${nameOf(parent)} (${list(theirs)})`;
}

function projection(table: Table, { name, columns, sortedBy, segmentation, origin }: Projection): string {
  const qualified = (names: string[]) =>
    names.map((each) => spellName({ schema: table.name, name: each })).join(',\n        ');
  const encoded = columns.map(
    (each) => ` ${spellIdentifier(each.name)}${each.encoding ? ` ENCODING ${each.encoding}` : ''}`,
  );
  return [
    `CREATE PROJECTION ${spellName({ schema: table.schema.name, name })}${origin ? ` /*+createtype(${origin})*/ ` : ''}`,
    `(\n${encoded.join(',\n')}\n)\nAS`,
    ` SELECT ${qualified(columns.map((each) => each.name))}`,
    ` FROM ${nameOf(table)}`,
    ` ORDER BY ${qualified(sortedBy)}`,
    segmentation
      ? `SEGMENTED BY ${spellExpression(segmentation, table.name)} ALL NODES KSAFE 1`
      : 'UNSEGMENTED ALL NODES',
  ].join('\n');
}

const policy = (table: Table, { column, text, enabled }: Policy) =>
  `CREATE ACCESS POLICY ON ${nameOf(table)} FOR ${column ? `COLUMN ${spellIdentifier(column)}` : 'ROWS WHERE'} ${text} ${enabled ? 'ENABLE' : 'DISABLE'}`;

function statementsOf(relation: Table | View, scripted: Scripted): string[] {
  if (relation.kind === 'view') {
    const names = relation.renames ? ` (${list(relation.columns.map(({ name }) => name))})` : '';
    return [`CREATE  VIEW ${nameOf(relation)}${names} AS\n ${relation.text}`];
  }
  return [
    definition(relation),
    ...relation.references.map((each) => foreignKey(relation, each)),
    ...(scripted.projections ? relation.projections : []).map((each) => projection(relation, each)),
    ...((scripted.policies && relation.policies) || []).map((each) => policy(relation, each)),
  ];
}

export function scriptOf(relations: (Table | View)[], scripted: Scripted): string {
  return relations.flatMap((relation) => statementsOf(relation, scripted).map((sql) => `${sql};`)).join('\n\n');
}
