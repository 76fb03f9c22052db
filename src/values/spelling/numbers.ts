import type { ColumnType } from '../../core/columns.js';
import { float32Text } from '../../csv/scalars.js';
import { toBoolean, toDecimal, toFloat } from '../numbers.js';
import { BadValue } from '../rule.js';
import { ANY_TEXT, converter, type Spelling } from './spelling.js';

const ANY_DECIMAL = { kind: 'decimal', special: true } as const;
/** Every digit, with no exponent and no zero that could be left out. */
export const plainNumber = converter(toDecimal(ANY_TEXT, ANY_DECIMAL));
const plainDouble = converter(toDecimal({ kind: 'float', bits: 64 }, ANY_DECIMAL));

export const EXACT_NUMBER: Spelling = { usual: 'number', respell: plainNumber };

/**
 * Whether a database could print a 32-bit float as this number. They break ties differently, and above 2^24
 * some print a digit more than is needed.
 */
function printsFloat32(value: number): boolean {
  const stored = Math.fround(value);
  const digitsOf = (number: number) => number.toExponential().replace(/e.*|\D/g, '').length;
  const lastPlace = 10 ** (Number(value.toExponential().split('e')[1]) - digitsOf(value) + 1);
  if (!(Math.abs(value - stored) <= lastPlace * 0.500001)) return false;
  return Math.abs(stored) >= 2 ** 24 || digitsOf(value) <= digitsOf(Number(float32Text(stored)));
}

/**
 * For a column of type `own` where the narrowest float on either side has `bits`. A number that such a float holds
 * is spelled as that float. Any other keeps all its digits, so that it differs from its rounded copy.
 */
export function floatSpelling(own: ColumnType, bits: 32 | 64): Spelling {
  const check = converter(toFloat(ANY_TEXT, bits));
  const holds = (text: string, plain: string) => {
    if (own.kind === 'float') return own.bits === bits || printsFloat32(Number(plain));
    try {
      check(text);
      return true;
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      const value = Number(plain);
      const printed = plain.includes('.') || /e/i.test(text);
      return bits === 32 && printed && plainNumber(String(value)) === plain && printsFloat32(value);
    }
  };
  return {
    usual: bits === 32 ? 'none' : 'double',
    respell(text) {
      const plain = plainNumber(text);
      const value = Number(plain);
      if (!Number.isFinite(value)) return plain;
      if (holds(text, plain)) return plainDouble(String(bits === 32 ? Math.fround(value) : value));
      return own.kind === 'float' ? plainDouble(text) : plain;
    },
  };
}

export function booleanSpelling(own: ColumnType): Spelling {
  const truth = converter(toBoolean(ANY_TEXT));
  return {
    usual: 'truth',
    respell: (text) => truth(own.kind === 'decimal' ? plainNumber(text) : text),
  };
}
