// NUMBER, which rounds silently, FLOAT, VARCHAR, BINARY, BOOLEAN, DATE, TIME, the three timestamps, and VARIANT as
// whole JSON values.
import { compileError, lacks } from './errors.js';
import { type Cursor, split } from './tokens.js';

/** The kinds bear the names that results give them. */
export interface Type {
  kind: keyof typeof STORED;
  precision?: number;
  scale?: number;
  length?: number;
}

const STORED = {
  fixed: 'DECIMAL',
  real: 'DOUBLE',
  text: 'VARCHAR',
  binary: 'BLOB',
  boolean: 'BOOLEAN',
  date: 'DATE',
  time: 'TIME',
  timestamp_ntz: 'TIMESTAMP',
  timestamp_tz: 'TIMESTAMP WITH TIME ZONE',
  timestamp_ltz: 'TIMESTAMP WITH TIME ZONE',
  variant: 'JSON',
};
const SPELLINGS: [Type['kind'], string][] = [
  ['fixed', 'NUMBER,DECIMAL,DEC,NUMERIC,INT,INTEGER,BIGINT,SMALLINT,TINYINT,BYTEINT'],
  ['real', 'FLOAT,FLOAT4,FLOAT8,DOUBLE PRECISION,DOUBLE,REAL'],
  ['text', 'VARCHAR,STRING,TEXT,NVARCHAR,CHAR VARYING,CHARACTER VARYING,CHAR,CHARACTER,NCHAR'],
  ['binary', 'BINARY,VARBINARY'],
  ['boolean', 'BOOLEAN'],
  ['date', 'DATE'],
  ['time', 'TIME'],
  ['timestamp_tz', 'TIMESTAMP_TZ,TIMESTAMPTZ,TIMESTAMP WITH TIME ZONE'],
  ['timestamp_ltz', 'TIMESTAMP_LTZ,TIMESTAMPLTZ,TIMESTAMP WITH LOCAL TIME ZONE'],
  ['timestamp_ntz', 'TIMESTAMP_NTZ,TIMESTAMPNTZ,TIMESTAMP WITHOUT TIME ZONE,TIMESTAMP,DATETIME'],
  ['variant', 'VARIANT'],
];
export const TEXT: Type = { kind: 'text', length: 2 ** 24 };
export const INTEGER: Type = { kind: 'fixed', precision: 38, scale: 0 };

function within(value: number, low: number, high: number, what: string): number {
  if (value >= low && value <= high) return value;
  throw compileError('002040', '42601', `Invalid ${what}: ${value}. Must be between ${low} and ${high}.`);
}

export function readType(cursor: Cursor): Type {
  for (const [kind, spellings] of SPELLINGS) {
    const name = cursor.accept(...spellings.split(','));
    if (!name) continue;
    const [size, scale = 0] = split(cursor.group() ?? []).map(([t]) => Number(t.text));
    if (kind === 'fixed') {
      const precision = within(size ?? 38, 1, 38, 'number precision');
      return { kind, precision, scale: within(scale, 0, Math.min(37, precision), 'number scale') };
    }
    if (kind === 'text')
      return { kind, length: within(size ?? (/^N?CHAR\w*$/.test(name) ? 1 : 2 ** 24), 1, 2 ** 27, 'character length') };
    if (kind === 'binary') return { kind, length: within(size ?? 2 ** 23, 1, 2 ** 26, 'binary length') };
    return kind.startsWith('time') ? { kind, scale: within(size ?? 9, 0, 9, 'time precision') } : { kind };
  }
  throw compileError('002040', '42601', `Unsupported data type '${cursor.peek()?.text}'.`);
}

export const storedType = ({ kind, precision, scale }: Type) =>
  kind === 'fixed' ? `DECIMAL(${precision},${scale})` : STORED[kind];

/** DuckDB's expression for a value of the type, from the text that `convert` gives. */
export const fromText = (sql: string, type: Type) =>
  type.kind === 'binary' ? `from_hex(${sql})` : `CAST(${sql} AS ${storedType(type)})`;

export function typeOfStored(stored: string): Type {
  const decimal = /^DECIMAL\((\d+),(\d+)\)$/.exec(stored);
  if (decimal) return { kind: 'fixed', precision: Number(decimal[1]), scale: Number(decimal[2]) };
  if (/INT(EGER)?$/.test(stored)) return INTEGER;
  if (['VARCHAR', '"NULL"'].includes(stored)) return TEXT;
  const kind = Object.keys(STORED).find((key) => STORED[key] === stored) as Type['kind'];
  if (!kind) throw lacks(`results of type ${stored}`);
  return kind.startsWith('time') ? { kind, scale: 9 } : { kind };
}

export const catalogName = ({ kind }: Type) => ({ fixed: 'NUMBER', real: 'FLOAT' })[kind] ?? kind.toUpperCase();

export function declaredName(type: Type): string {
  const sizes = [type.length, type.precision, type.scale].filter((size) => size !== undefined);
  return (type.kind === 'text' ? 'VARCHAR' : catalogName(type)) + (sizes.length ? `(${sizes})` : '');
}

/** A collation as DuckDB spells it. */
export function collate(specification: string): string {
  if (specification.toLowerCase() === 'utf8') return 'COLLATE "binary"';
  if (specification.toLowerCase() !== 'en-ci') throw lacks("collations other than 'en-ci' and 'utf8'");
  return 'COLLATE nocase';
}
