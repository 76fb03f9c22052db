import { type ColumnType, mostBytes, type TextType } from '../core/columns.js';
import { plural } from '../core/units.js';
import { BadValue, type Mapping } from './rule.js';

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

export function toText(from: ColumnType, to: TextType): Mapping {
  if (from.kind === 'binary') return 'refused';
  const { maxBytes = Infinity, maxChars = Infinity } = to;
  const source = from.kind === 'text' ? from : undefined;
  const fits = mostBytes(from) <= maxBytes && Math.min(source?.maxChars ?? Infinity, mostBytes(from)) <= maxChars;
  const checkNul = to.noNul && (source ? !source.noNul : from.kind === 'other');
  const checkPadding = to.padded && !source?.padded;
  if (fits && !checkNul && !checkPadding) return 'lossless';
  return {
    ...(fits && !checkPadding && { needle: '\0' }),
    screen: checkPadding ? undefined : { test: 'text', bytes: Math.min(maxBytes, maxChars), noNul: !!checkNul },
    convert(given) {
      // Padding is no part of a value that goes from one fixed width to another.
      const text = to.padded && source?.padded ? given.replace(/ +$/, '') : given;
      const bytes = Buffer.byteLength(text);
      const chars = text.length - (text.match(/[\uD800-\uDBFF]/g)?.length ?? 0);
      if (checkNul && text.includes('\0')) throw new BadValue('holds a NUL character, which the column cannot store');
      if (bytes > maxBytes) throw new BadValue(`takes ${plural(bytes, 'byte')}, and the column holds ${maxBytes}`);
      if (chars > maxChars) throw new BadValue(`has ${plural(chars, 'character')}, and the column holds ${maxChars}`);
      if (checkPadding && text.endsWith(' ') && bytes < maxBytes && chars < maxChars)
        throw new BadValue("ends in a space, which could not be told from the column's padding");
      return text;
    },
  };
}

export function toBinary(from: ColumnType, to: Extract<ColumnType, { kind: 'binary' }>): Mapping {
  const { maxBytes = Infinity } = to;
  if (from.kind === 'binary') {
    if (to.padded ? from.padded && from.maxBytes === maxBytes : mostBytes(from) <= maxBytes) return 'lossless';
  } else if (from.kind !== 'text' || !from.untyped) {
    return 'refused';
  }
  return {
    convert(text) {
      const hex = text.replace(/^[\\0]x/, '').toLowerCase();
      if (hex.length % 2 !== 0 || /[^\da-f]/.test(hex)) throw new BadValue('is not bytes written in hex');
      if (hex.length > 2 * maxBytes || (to.padded && hex.length < 2 * maxBytes))
        throw new BadValue(`takes ${plural(hex.length / 2, 'byte')}, and the column holds ${maxBytes}`);
      return hex;
    },
  };
}

export function toUuid(from: ColumnType): Mapping {
  if (from.kind === 'uuid') return 'lossless';
  if (from.kind !== 'text') return 'refused';
  return {
    convert(text) {
      if (!UUID.test(text)) throw new BadValue('is not a UUID');
      return text.toLowerCase();
    },
  };
}

export function toJson(from: ColumnType, parsed = false): Mapping {
  if (from.kind !== 'json' && from.kind !== 'text') return 'refused';
  if (!parsed || (from.kind === 'json' && from.parsed)) return 'lossless';
  return {
    convert(text) {
      try {
        JSON.parse(text);
      } catch {
        throw new BadValue('is not JSON');
      }
      const open: Set<string>[] = [];
      for (const [token, string, colon] of text.matchAll(/("[^"\\]*(?:\\.[^"\\]*)*")\s*(:)?|[{}]/g)) {
        if (token === '{') open.push(new Set());
        if (token === '}') open.pop();
        if (!colon) continue;
        const key = JSON.parse(String(string));
        if (open.at(-1)?.has(key)) throw new BadValue(`repeats the key ${string}, and the column would keep one`);
        open.at(-1)?.add(key);
      }
      return text;
    },
  };
}
