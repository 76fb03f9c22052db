import * as z from 'zod';
import { usageError } from '../../core/errors.js';
import type { FileOptions } from '../../files/options.js';
import type { Parsed } from '../../spi/option.js';
import { option } from '../../spi/option-kinds.js';

type RowObjects = Iterable<object> | AsyncIterable<object>;

/** Behind a function, so that the run's history, which is JSON, stores none of them. */
export const rowOptions = {
  rows: option(
    z.custom<() => RowObjects>((given) => typeof given === 'function'),
    '',
    '',
  ),
};

export type RowOptions = FileOptions & Parsed<typeof rowOptions>;

/** The source may also be rows: objects, of which `columns` lists the properties to load. */
export type WithRows<Of> = Omit<Of, 'source'> & { source: string | RowObjects };

const started = new WeakSet<object>();

/** A generator or a stream would give what is left of its rows to a second reader, as if that were all. */
function start(rows: RowObjects): RowObjects {
  if (started.has(rows))
    throw usageError(
      'This generator or stream of rows has already been read, and can be read only once',
      'Make a new generator or stream',
    );
  if ('next' in rows || 'pipe' in rows || 'getReader' in rows) started.add(rows);
  return rows;
}

export function withAddress<Of extends { source: string }>(given: WithRows<Of>): Of {
  const source: unknown = given?.source;
  const isRows =
    typeof source === 'object' && !!source && (Symbol.iterator in source || Symbol.asyncIterator in source);
  return (isRows ? { ...given, source: 'rows:', rows: () => start(source as RowObjects) } : given) as unknown as Of;
}
