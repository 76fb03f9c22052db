import { requireColumn, unquote } from '../core/column-names.js';
import { type Column, parseTypeName } from '../core/columns.js';
import { usageError } from '../core/errors.js';
import type { Options } from '../spi/options.js';

const TYPES =
  'text, varchar(n), bigint, decimal(p,s), double, boolean, date, time, timestamp, timestamptz, uuid, json or binary';

/** The pairs of `--type COLUMN=TYPE`, each with the text that gave it. */
export function givenTypes({ type: items = [] }: Pick<Options, 'type'>) {
  const pairs = items.flatMap((item) => (item.split('=').length > 2 ? item.split(/,(?![^(]*\))/) : item));
  return pairs.map((pair) => {
    const [, name = '', spelled = ''] = /^(.+)=([^=]+)$/s.exec(pair) ?? [];
    const type = parseTypeName(spelled);
    if (!type) throw usageError(`--type "${pair}" is not in the form COLUMN=TYPE`, `The types are ${TYPES}`);
    return { name: unquote(name), type, pair };
  });
}

export function withGivenTypes(columns: Column[], options: Pick<Options, 'type'>): Column[] {
  const types = new Map(givenTypes(options).map(({ name, type }) => [requireColumn(columns, name, '--type'), type]));
  return columns.map((column) => (types.has(column) ? { ...column, intended: types.get(column) } : column));
}
