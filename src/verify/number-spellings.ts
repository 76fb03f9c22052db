import type { ColumnType } from '../core/columns.js';
import { float32Text } from '../csv/scalars.js';
import { toBoolean, toDecimal, toFloat } from '../values/numbers.js';
import { BadValue } from '../values/rule.js';
import { ANY_TEXT, alwaysRespell, converter, isDigit, RESPELL, type Spelling } from './spelling.js';

const [MINUS, POINT, ZERO] = [0x2d, 0x2e, 0x30];
const ANY_DECIMAL = { kind: 'decimal', special: true } as const;
/** A double tells apart all numbers of this many digits. */
const DOUBLE_DIGITS = 15;

/** Every digit, with no exponent and no zero that could be left out. */
export const plainNumber = converter(toDecimal(ANY_TEXT, ANY_DECIMAL));
const plainDouble = converter(toDecimal({ kind: 'float', bits: 64 }, ANY_DECIMAL));

function plainNumberEnd(bytes: Buffer, start: number, end: number): number {
  const first = bytes[start] === MINUS ? start + 1 : start;
  let point = end;
  for (let at = first; at < end; at++) {
    if (bytes[at] === POINT && point === end) point = at;
    else if (!isDigit(bytes[at])) return RESPELL;
  }
  if (point <= first || (bytes[first] === ZERO && point > first + 1)) return RESPELL;
  let last = end;
  while (last > point && (bytes[last - 1] === ZERO || last - 1 === point)) last--;
  const negativeZero = first > start && last === first + 1 && bytes[first] === ZERO;
  return negativeZero ? RESPELL : last;
}

export const EXACT_NUMBER: Spelling = { end: plainNumberEnd, respell: plainNumber };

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
    end:
      bits === 32
        ? alwaysRespell
        : (bytes, start, end) => (end - start <= DOUBLE_DIGITS ? plainNumberEnd(bytes, start, end) : RESPELL),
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
  const isWord = (bytes: Buffer, start: number, end: number, word: string) => {
    if (end - start !== word.length) return false;
    for (let at = start; at < end; at++) if (bytes[at] !== word.charCodeAt(at - start)) return false;
    return true;
  };
  return {
    end: (bytes, start, end) =>
      isWord(bytes, start, end, 'true') || isWord(bytes, start, end, 'false') ? end : RESPELL,
    respell: (text) => truth(own.kind === 'decimal' ? plainNumber(text) : text),
  };
}
