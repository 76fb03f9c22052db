import type { ColumnType } from '../../core/columns.js';
import { BadValue } from '../rule.js';
import { booleanSpelling, EXACT_NUMBER, floatSpelling } from './numbers.js';
import type { Spelling } from './spelling.js';
import { BINARY, PARSED_JSON, UNPADDED, UUID, VERBATIM } from './texts.js';
import { clockSpelling, DATE, INTERVAL } from './times.js';

/** Both sides of a comparison must come to the same choice, so it never depends on which side is which. */
export function spellingOf(own: ColumnType, other: ColumnType): Spelling {
  const types = [own, other];
  const either = (kind: ColumnType['kind']) => types.some((type) => type.kind === kind);
  if (either('boolean')) return booleanSpelling(own);
  if (types.some((type) => type.kind === 'float' && type.bits === 32)) return floatSpelling(own, 32);
  if (either('float')) return floatSpelling(own, 64);
  if (either('integer') || either('decimal')) return EXACT_NUMBER;
  const clock = (['timestamptz', 'timestamp', 'timetz', 'time'] as const).find(either);
  if (clock) return clockSpelling(clock);
  if (either('date')) return DATE;
  if (either('interval')) return INTERVAL;
  if (either('uuid')) return UUID;
  if (either('binary')) return BINARY;
  if (types.some((type) => type.kind === 'json' && type.parsed)) return PARSED_JSON;
  return types.some((type) => type.kind === 'text' && type.padded) ? UNPADDED : VERBATIM;
}

export function unlessBad(convert: (text: string) => string, text: string): string | undefined {
  try {
    return convert(text);
  } catch (error) {
    if (error instanceof BadValue) return undefined;
    throw error;
  }
}

/** Brings a value of the type to the one text that it has in every database. Undefined where it has that already. */
export function plainSpelling(type: ColumnType, other = type): ((text: string) => string) | undefined {
  const spelling = spellingOf(type, other);
  return spelling === VERBATIM ? undefined : (text) => unlessBad(spelling.respell, text) ?? text;
}
