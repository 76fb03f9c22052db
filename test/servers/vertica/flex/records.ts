import type { Loader } from '../copy/loader.js';
import { SqlError } from '../errors.js';
import type { FlexParser } from '../sql/ast.js';
import { fitWidth, parserFor, type Style } from '../types/text.js';
import { isBinary, type Value } from '../types/types.js';
import { type Entry, encodeVMap, lookUp } from './vmap.js';

const isEmpty = ([key, value]: Entry) => !key || !value;

/**
 * What both flex parsers do with a record's keys and values: fill the map, and real columns by name.
 * They load ordinary tables too.
 * A value that does not fit a real column is NULL, unless reject_on_materialized_type_error=true.
 * Of a repeated key the first value stays, unless reject_on_duplicate=true.
 * A map over 130,000 bytes rejects its row, unless a wider `__raw__` is declared.
 * Guess: a string that is too long is a misfit, and is not cut. An empty key is one without a name or a value.
 * Guess: the flex parsers refuse the default parser's options.
 */
export function recordLoader(loader: Loader, { parameters }: FlexParser, style: Style): (entries: Entry[]) => void {
  const readers = loader.fields.map(({ name, type, isMap }): ((entries: Entry[]) => Value | null) => {
    if (isMap) return (entries) => fitWidth(encodeVMap(entries), type, 'refuse');
    const parse = isBinary(type) ? (text: string) => fitWidth(text, type, 'refuse') : parserFor(type, style, 'refuse');
    return (entries) => {
      const text = lookUp(entries, name);
      try {
        return text === null ? null : parse(text);
      } catch (error) {
        if (!(error instanceof SqlError) || parameters.reject_on_materialized_type_error) throw error;
        if (error.code === '22001' && loader.copy.enforceLength) throw error;
        return null;
      }
    };
  });
  return (given) => {
    const seen = new Set<string>();
    const distinct = given.filter(([key]) => !seen.has(key) && seen.add(key));
    if (parameters.reject_on_duplicate && distinct.length < given.length) return loader.reject('Duplicate key');
    if (parameters.reject_on_empty_key && given.some(isEmpty)) return loader.reject('Key without a value');
    const entries = parameters.omit_empty_keys ? distinct.filter((entry) => !isEmpty(entry)) : distinct;
    const bytes = entries.reduce((sum, [key, value]) => sum + key.length + (value?.length ?? 0), 0);
    loader.offer(bytes, (i) => readers[i]?.(entries) ?? null);
  };
}
