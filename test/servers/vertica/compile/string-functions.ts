import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { fromBytes, toBytes, trimEnd } from '../bytes.js';
import { invalidInput } from '../types/numbers.js';
import { fitWidth, parseHex } from '../types/text.js';
import { BOOLEAN, INT, isBinary, MAX_WIDTH, type SqlType, varbinary, varchar, widthOf } from '../types/types.js';
import { asText } from './coerce.js';
import { either, type Scalar, takes } from './signature.js';
import { compute } from './typed.js';

const hex = (bytes: string) => Buffer.from(bytes, 'latin1').toString('hex');
const characters = (bytes: string) => bytes.match(/.[\x80-\xbf]{0,3}/gs) ?? [];
const trimStart = (text: string) => text.replace(/^ +/, '');

/** A function from text, and perhaps more arguments, to text that is no longer. */
const reshapes = (name: string, more: 'int'[], run: (text: string, ...rest: bigint[]) => string) =>
  takes(['text', ...more], (context, text, ...rest) =>
    compute(context, name, [text, ...rest], varchar(widthOf(text.type)), run),
  );

const substring = (text: string, start: bigint, count?: bigint) =>
  characters(text)
    .slice(Math.max(0, Number(start) - 1), count === undefined ? undefined : Math.max(0, Number(start + count) - 1))
    .join('');

const substr = either(reshapes('substr', ['int'], substring), reshapes('substr', ['int', 'int'], substring));
const trim = reshapes('trim', [], (text) => trimStart(trimEnd(text)));

const length = takes(['bytes'], (context, value) =>
  compute(context, 'length', [value], INT, (bytes: string) =>
    BigInt(isBinary(value.type) ? bytes.length : characters(bytes).length),
  ),
);

/** Real GEOMETRY bytes are an internal format. The marker keeps a client from taking them for WKT. */
const GEOMETRY_MARKER = '\x00\x01\xfe';
const WKT = /^ *((?:MULTI)?(?:POINT|LINESTRING|POLYGON)|GEOMETRYCOLLECTION) *(\(.*\)|EMPTY) *$/s;

function geometryFromText(text: string): string {
  const [, shape, body = ''] = WKT.exec(text.toUpperCase()) ?? [];
  if (!shape) throw invalidInput(text, 'geometry');
  return `${GEOMETRY_MARKER}${shape} ${body.replace(/ *, */g, ', ')}`;
}

const shapeFromText = (geographic: boolean) =>
  takes(['text'], (context, text) => {
    const type: SqlType = { kind: 'geometry', length: widthOf(text.type) * 2 + GEOMETRY_MARKER.length, geographic };
    return compute(context, 'st_geomfromtext', [text], type, geometryFromText);
  });

export const STRING_FUNCTIONS: Record<string, Scalar> = {
  length,
  char_length: length,
  character_length: length,
  octet_length: takes(['bytes'], (_, { sql, type }) => ({
    sql: type.kind === 'char' ? `(length(${sql}) * 0 + ${type.length})` : `length(${sql})`,
    type: INT,
  })),
  lower: reshapes('lower', [], (text) => toBytes(fromBytes(text).toLowerCase())),
  upper: reshapes('upper', [], (text) => toBytes(fromBytes(text).toUpperCase())),
  trim,
  btrim: trim,
  ltrim: reshapes('ltrim', [], trimStart),
  rtrim: reshapes('rtrim', [], (text) => trimEnd(text)),
  substr,
  substring: substr,
  left: reshapes('left', ['int'], (text, count) => substring(text, 1n, count)),
  right: reshapes('right', ['int'], (text, count) =>
    count > 0n ? characters(text).slice(-Number(count)).join('') : '',
  ),
  replace: takes(['text', 'text', 'text'], (_, text, from, to) => ({
    sql: `replace(${text.sql}, ${from.sql}, ${to.sql})`,
    type: varchar(Math.max(MAX_WIDTH, widthOf(text.type))),
  })),
  repeat: takes(['bytes', 'int'], (context, text, count) => {
    const limit = text.type.kind.startsWith('long') ? Infinity : MAX_WIDTH;
    const width = Math.max(1, Math.min(limit, widthOf(text.type) * Number(count.value ?? Infinity)));
    const type = (isBinary(text.type) ? varbinary : varchar)(width);
    return compute(context, 'repeat', [text, count], type, (bytes: string, times: bigint) => {
      const needed = Math.ceil(widthOf(type) / (bytes.length || 1));
      return fitWidth(bytes.repeat(Math.max(0, Math.min(Number(times), needed))), type, 'cut');
    });
  }),
  chr: takes(['int'], (context, code) =>
    compute(context, 'chr', [code], varchar(4), (point: bigint) => toBytes(String.fromCodePoint(Number(point)))),
  ),
  ascii: takes(['text'], (context, text) =>
    compute(context, 'ascii', [text], INT, (bytes: string) => BigInt(fromBytes(bytes).codePointAt(0) ?? 0)),
  ),
  md5: takes(['bytes'], (context, value) =>
    compute(context, 'md5', [value], varchar(32), (bytes: string) =>
      createHash('md5').update(bytes, 'latin1').digest('hex'),
    ),
  ),
  isutf8: takes(['text'], (context, text) =>
    compute(context, 'isutf8', [text], BOOLEAN, (bytes: string) => isUtf8(Buffer.from(bytes, 'latin1'))),
  ),
  // Only as octets, where JavaScript's expressions read as Perl's do.
  // Guess: REGEXP_LIKE is there only with the modifier `b`, and reads patterns as JavaScript does.
  regexp_like: takes(['text', 'text', 'text'], (context, text, { value: pattern }, { value: modifiers }) => {
    if (typeof pattern !== 'string' || modifiers !== 'b') return undefined;
    const expression = new RegExp(pattern.replace(/(?<!\\)\$/g, '(?=\\n?$$)'));
    return compute(context, `regexp_like ${pattern}`, [text], BOOLEAN, (bytes: string) => expression.test(bytes));
  }),
  to_char: takes(['any'], asText),
  hex_to_binary: takes(['text'], (context, text) =>
    compute(context, 'hex_to_binary', [text], varbinary(Math.ceil(widthOf(text.type) / 2)), parseHex),
  ),
  to_hex: either(
    takes(['binary'], (context, bytes) => compute(context, 'to_hex', [bytes], varchar(widthOf(bytes.type) * 2), hex)),
    takes(['int'], (context, number) =>
      compute(context, 'to_hex', [number], varchar(16), (value: bigint) => BigInt.asUintN(64, value).toString(16)),
    ),
  ),
  st_geomfromtext: shapeFromText(false),
  st_geographyfromtext: shapeFromText(true),
  st_astext: takes(['geometry'], (context, shape) =>
    compute(context, 'st_astext', [shape], { kind: 'long varchar', length: widthOf(shape.type) }, (bytes: string) =>
      bytes.slice(GEOMETRY_MARKER.length),
    ),
  ),
};
