import type { ResultColumn } from '../engine/execute.js';
import type { Cells } from '../engine/storage-types.js';
import { objectId } from '../engine/system-tables.js';
import { pack } from '../remote/parcel.js';
import { formatterFor, type Style } from '../types/text.js';
import {
  baseName,
  digitsOf,
  modifierOf,
  oidOf,
  type SqlType,
  sizeOf,
  type Value,
  varchar,
  widthOf,
} from '../types/types.js';
import { frame, int16, int32, int64 } from './messages.js';

/** What the client and the server agreed on at startup. */
export interface Encoding {
  protocol: number;
  binary: boolean;
  binaryNumeric: boolean;
  /** The client is another cluster, and gets its rows in parcels. */
  cluster: boolean;
  roundsFloats: boolean;
}

const JULIAN_DAY_OF_2000 = 2_451_545n;
const FIRST_PROTOCOL_WITH_UUID = (3 << 16) | 8;
const scratch = Buffer.alloc(8);

function wireType(type: SqlType, { protocol }: Encoding): SqlType {
  if (type.kind === 'unknown') return varchar(0);
  return type.kind === 'uuid' && protocol < FIRST_PROTOCOL_WITH_UUID ? { kind: 'char', length: 36 } : type;
}

const isSentBinary = (type: SqlType, { binary, binaryNumeric }: Encoding) =>
  binary && (binaryNumeric || type.kind !== 'numeric');

export function rowDescription(columns: ResultColumn[], encoding: Encoding): Buffer {
  const shapes = columns.map(({ type }) => type).filter(({ kind }) => kind === 'geometry');
  const pooledOids = new Map(shapes.map((type) => [baseName(type), oidOf(type)]));
  const pool = [int32(pooledOids.size), ...[...pooledOids].flatMap(([name, oid]) => [int32(oid), name])];
  const fields = columns.flatMap(({ name, type: declared, origin }) => {
    const type = wireType(declared, encoding);
    const definition = origin?.table.columns[origin.position];
    const pooled = type.kind === 'geometry';
    return [
      name,
      ...(origin ? [int64(objectId(origin.table.id)), origin.table.schema.name, origin.table.name] : [int64(0n)]),
      int16(origin ? origin.position + 1 : 0),
      Buffer.of(Number(pooled)),
      int32(pooled ? [...pooledOids.keys()].indexOf(baseName(type)) : oidOf(type)),
      int16(sizeOf(type)),
      int16(Number(!definition?.notNull)),
      int16(Number(Boolean(definition?.identity))),
      int32(modifierOf(type)),
      int16(Number(isSentBinary(type, encoding))),
    ];
  });
  return frame('T', int16(columns.length), ...pool, ...fields);
}

function integerBytes(value: bigint): string {
  scratch.writeBigInt64BE(value);
  return scratch.toString('latin1');
}

const hexBytes = (digits: string) => Buffer.from(digits, 'hex').toString('latin1');

function binaryEncoder(type: SqlType, { roundsFloats }: Encoding): (value: Value) => string {
  switch (type.kind) {
    case 'boolean':
      return (value) => (value ? '\x01' : '\0');
    case 'float':
      return (value) => {
        scratch.writeDoubleBE(roundsFloats ? Number((value as number).toPrecision(15)) : (value as number));
        return scratch.toString('latin1');
      };
    case 'numeric': {
      const bits = (Math.floor(digitsOf(type) / 19) + 1) * 64;
      return (value) =>
        hexBytes(
          BigInt.asUintN(bits, value as bigint)
            .toString(16)
            .padStart(bits / 4, '0'),
        );
    }
    case 'date':
      return (value) => integerBytes((value as bigint) + JULIAN_DAY_OF_2000);
    case 'uuid':
      return (value) => hexBytes((value as string).replaceAll('-', ''));
    case 'char':
      return (value) => (value as string).padEnd(widthOf(type));
    default:
      return type.length === undefined ? (value) => integerBytes(value as bigint) : String;
  }
}

/** Makes a function that encodes rows `from` up to `to` of a batch as DataRow messages. */
export function rowEncoder(columns: ResultColumn[], encoding: Encoding, style: Style) {
  if (encoding.cluster)
    return (batch: Cells[], from: number, to: number) =>
      frame(
        'D',
        pack(
          columns,
          batch.map((cells) => cells.slice(from, to)),
        ),
      );
  const encoders = columns.map((column) => {
    const type = wireType(column.type, encoding);
    return isSentBinary(type, encoding) ? binaryEncoder(type, encoding) : formatterFor(type, style);
  });
  return (batch: Cells[], from: number, to: number): Buffer => {
    let size = (to - from) * (7 + 4 * columns.length);
    const encoded = encoders.map((encode, i) =>
      (batch[i] as Cells).slice(from, to).map((value) => {
        if (value === null) return null;
        const bytes = encode(value);
        size += bytes.length;
        return bytes;
      }),
    );
    const buffer = Buffer.allocUnsafe(size);
    let at = 0;
    for (let row = 0; row < to - from; row++) {
      const start = at;
      buffer[start] = 0x44;
      at = buffer.writeInt16BE(columns.length, start + 5);
      for (const column of encoded) {
        const bytes = column[row] ?? null;
        at = buffer.writeInt32BE(bytes === null ? -1 : bytes.length, at);
        if (bytes) at += buffer.write(bytes, at, 'latin1');
      }
      buffer.writeInt32BE(at - start - 1, start + 1);
    }
    return buffer;
  };
}
