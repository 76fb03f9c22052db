import { usageError } from '../core/errors.js';
import type { TableName } from '../core/plan.js';
import { unquote } from '../core/selection.js';

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** Every session runs with standard strings, in which a backslash is an ordinary character. */
export function quoteText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

export function quoteTable({ catalog, schema, name }: TableName, quote = quoteName): string {
  return [catalog, schema, name].flatMap((part) => (part === undefined ? [] : quote(part))).join('.');
}

export function nameList(columns: { name: string }[]): string {
  return columns.map(({ name }) => quoteName(name)).join(', ');
}

export function showTable({ schema, name }: TableName): string {
  const parts = schema === undefined ? [name] : [schema, name];
  return parts.map((part) => (/[."]/.test(part) ? quoteName(part) : part)).join('.');
}

const PART = '(?:"(?:[^"]|"")+"|[^."]+)';
const TABLE = new RegExp(`^(?:(${PART})\\.)?(${PART})$`);

/** Reads `name` or `schema.name`. A part that holds a dot or a quote is written in double quotes. */
export function parseTableName(text: string, flag: string): TableName {
  const [, schema, name] = TABLE.exec(text.trim()) ?? [];
  // An address in the wrong place must not be repeated.
  if (!name || text.includes('://'))
    throw usageError(`The value of ${flag} is not a table's name`, 'Write NAME or SCHEMA.NAME');
  return { schema: schema && unquote(schema), name: unquote(name) };
}
