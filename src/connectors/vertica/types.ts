import {
  type ClockType,
  type ColumnType,
  type Extent,
  integerFits,
  integerType,
  mostBytes,
  standardSize,
} from '../../core/columns.js';
import { intervalType } from '../../database/sql/dialect.js';
import type { Field } from './messages.js';

export const MAX_VARCHAR = 65_000;
export const MAX_LONG = 32_000_000;
/** The most that HASH takes. */
export const HASH_ARGUMENTS = 32;
const LEAST_WIDTH = 32;
export const MAX_PRECISION = 1024;
/** A type modifier has eight bits for the scale. */
const MAX_SCALE = 255;

export const OID = {
  boolean: 5,
  int: 6,
  float: 7,
  char: 8,
  varchar: 9,
  date: 10,
  time: 11,
  timestamp: 12,
  timestamptz: 13,
  interval: 14,
  timetz: 15,
  numeric: 16,
  varbinary: 17,
  uuid: 20,
  'interval year to month': 114,
  'long varchar': 115,
  'long varbinary': 116,
  binary: 117,
} as const;

const PLAIN: Record<string, ColumnType> = {
  boolean: { kind: 'boolean' },
  // The lowest 64-bit integer is how Vertica stores NULL.
  int: { ...integerType(64), min: String(1n - 2n ** 63n) },
  float: { kind: 'float', bits: 64 },
  date: { kind: 'date', finite: true },
  uuid: { kind: 'uuid' },
};

/** Reads a type as `v_catalog.columns` spells it. */
export function parseType(spelling: string): ColumnType {
  const declared = spelling.toLowerCase();
  if (Object.hasOwn(PLAIN, declared)) return PLAIN[declared] as ColumnType;
  if (declared.startsWith('interval')) return intervalType(declared, false);
  const [, name = '', first, second] = /^([a-z ]+)(?:\((\d+)(?:, ?(\d+))?\))?$/.exec(declared) ?? [];
  const length = Number(first ?? (name.startsWith('long') ? MAX_LONG : MAX_VARCHAR));
  if (name === 'numeric') return { kind: 'decimal', size: { precision: Number(first), scale: Number(second ?? 0) } };
  if (/^(char|(long )?varchar)$/.test(name)) return { kind: 'text', maxBytes: length, padded: name === 'char' };
  if (/^(binary|(long )?varbinary)$/.test(name)) return { kind: 'binary', maxBytes: length, padded: name === 'binary' };
  if (/^time(stamp)?(tz)?$/.test(name))
    return { kind: name as ClockType['kind'], precision: Number(first ?? 6), noEndOfDay: !name.includes('stamp') };
  const conversion = name.startsWith('geo') ? 'ST_AsText' : 'TO_JSON or a cast';
  return { kind: 'unsupported', remedy: `Convert it with ${conversion} in --sql` };
}

/** Spells the type of a result's column as the catalogue would. */
export function declaredType({ oid, modifier, extension }: Field): string {
  if (extension) return extension.toLowerCase();
  const name = Object.entries(OID).find(([, each]) => each === oid)?.[0];
  // A literal that nothing has given a type has one of two ids below the real ones.
  if (!name) return oid < OID.boolean ? `varchar(${MAX_VARCHAR})` : `complex type ${oid}`;
  if (name === 'numeric')
    return modifier < 0 ? `numeric(${MAX_PRECISION},15)` : `numeric(${(modifier - 4) >> 16},${(modifier - 4) & 0xff})`;
  if (/char|binary/.test(name)) {
    const most = name.startsWith('long') ? MAX_LONG : MAX_VARCHAR;
    return `${name}(${modifier < 0 ? most : Math.max(modifier - 4, 1)})`;
  }
  if (name === 'interval') return 'interval day to second';
  return name.startsWith('time') && modifier >= 0 && (modifier & 0xf) < 6 ? `${name}(${modifier & 0xf})` : name;
}

export function needsExtent(type: ColumnType): boolean {
  return mostBytes(type) > MAX_VARCHAR;
}

/** A join pays for the declared width, so it is what the longest value needs, and as much again for tomorrow's. */
function roomFor({ bytes }: Extent): number {
  if (bytes > MAX_VARCHAR) return 2 * bytes;
  return Math.min(Math.max(2 ** Math.ceil(Math.log2(2 * bytes)), LEAST_WIDTH), MAX_VARCHAR);
}

function declareString(name: 'varchar' | 'varbinary', type: ColumnType, extent: Extent | undefined): string {
  const width = Math.min(extent && needsExtent(type) ? roomFor(extent) : MAX_VARCHAR, mostBytes(type), MAX_LONG);
  return `${width > MAX_VARCHAR ? 'long ' : ''}${name}(${width})`;
}

export function declare(type: ColumnType, extent?: Extent): string {
  switch (type.kind) {
    case 'integer':
    case 'decimal': {
      if (type.kind === 'integer' && integerFits(type, integerType(64))) return 'int';
      const found = extent?.number;
      const measured = found && { precision: Math.max(found.digits + found.scale, 37), scale: found.scale };
      const size = standardSize(type) ?? measured;
      const fits = size && size.precision <= MAX_PRECISION && size.scale <= MAX_SCALE;
      return fits ? `numeric(${size.precision},${size.scale})` : declareString('varchar', type, extent);
    }
    case 'binary':
      return declareString('varbinary', type, extent);
    case 'time':
    case 'timetz':
    case 'timestamp':
    case 'timestamptz':
      return type.precision < 6 ? `${type.kind}(${type.precision})` : type.kind;
    case 'interval':
      // No interval type holds both months and time.
      if (type.months && type.micros) return declareString('varchar', type, extent);
      return type.months ? 'interval year to month' : 'interval day to second';
    case 'boolean':
    case 'float':
    case 'date':
    case 'uuid':
      return type.kind;
    default:
      return declareString('varchar', type, extent);
  }
}
