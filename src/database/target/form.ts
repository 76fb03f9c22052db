// The statements that give a new table its form, beside CREATE TABLE. A load runs them, and `ddl` prints them.

import type { Column } from '../../core/columns.js';
import type { Projection, TableForm, TableName } from '../../spi/plan.js';
import { nameList, quoteName, quoteTable, quoteText } from '../sql/quoting.js';

/** It starts with the table's name, and so follows a rename of that. */
const projectionName = (table: TableName, { suffix }: Projection<string>) =>
  quoteTable({ ...table, name: `${table.name}_${suffix}` });

export const spreadClause = (segmentation: string | undefined) =>
  `${segmentation ? `SEGMENTED BY ${segmentation}` : 'UNSEGMENTED'} ALL NODES`;

export const orderClause = (names: string[]) =>
  names.length > 0 ? `ORDER BY ${names.map(quoteName).join(', ')} ` : '';

/** To be run while the table is empty. */
export function projectionsOf(table: TableName, all: Column[], form: TableForm | undefined): string[] {
  return (form?.projections ?? []).map((projection) => {
    const { columns: listed, isSuper, origin, orderBy, segmentation } = projection;
    const rest = isSuper ? all.filter(({ name }) => !listed.some((each) => each.name === name)) : [];
    const columns: typeof listed = [...listed, ...rest.map(({ name }) => ({ name }))];
    const encoded = columns.map(({ name, encoding }) => quoteName(name) + (encoding ? ` ENCODING ${encoding}` : ''));
    const name = projectionName(table, projection) + (origin ? ` /*+createtype(${origin})*/` : '');
    const query = `SELECT ${nameList(columns)} FROM ${quoteTable(table)} ${orderClause(orderBy)}${spreadClause(segmentation)}`;
    return `CREATE PROJECTION ${name} (${encoded.join(', ')}) AS ${query}`;
  });
}

/** To be run once the rows are in. Each says what the table would lack without it, unless that is only a name. */
export function finishingOf(table: TableName, form: TableForm | undefined): { what?: string; sql: string }[] {
  const { additions = [], comments = [], projections = [] } = form ?? {};
  const name = quoteTable(table);
  return [
    ...additions.map(({ what, action }) => ({ what, sql: `ALTER TABLE ${name} ${action}` })),
    ...comments.map(({ column, text }) => ({
      what: column === undefined ? 'its comment' : `the comment on "${column}"`,
      sql: `COMMENT ON ${column === undefined ? `TABLE ${name}` : `COLUMN ${name}.${quoteName(column)}`} IS ${quoteText(text)}`,
    })),
    ...projections.flatMap((each) =>
      each.name ? { sql: `ALTER PROJECTION ${projectionName(table, each)} RENAME TO ${quoteName(each.name)}` } : [],
    ),
  ];
}
