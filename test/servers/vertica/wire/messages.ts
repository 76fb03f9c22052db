import type { SqlError } from '../errors.js';

export function int16(value: number): Buffer {
  const buffer = Buffer.alloc(2);
  buffer.writeInt16BE(value);
  return buffer;
}

export function int32(value: number): Buffer {
  const buffer = Buffer.alloc(4);
  buffer.writeInt32BE(value);
  return buffer;
}

export function int64(value: bigint): Buffer {
  const buffer = Buffer.alloc(8);
  buffer.writeBigInt64BE(value);
  return buffer;
}

/** A message of the given type. A string part is a byte string, and gets a terminating NUL. */
export function frame(type: string, ...parts: (Buffer | string)[]): Buffer {
  const body = Buffer.concat(
    parts.map((part) => (typeof part === 'string' ? Buffer.from(`${part}\0`, 'latin1') : part)),
  );
  return Buffer.concat([Buffer.from(type), int32(body.length + 4), body]);
}

export function report(type: 'E' | 'N', { severity, code, message, number }: SqlError): Buffer {
  const fields = [`S${severity}`, `C${code}`, `M${message.replaceAll('\0', '\\000')}`];
  return frame(type, ...fields, ...(number === undefined ? [] : [`V${number}`]), '');
}

export const readyForQuery = (inTransaction: boolean) => frame('Z', Buffer.from(inTransaction ? 'T' : 'I'));

/** The NUL-terminated string at `start`. */
export function stringAt(body: Buffer, start: number): string {
  const end = body.indexOf(0, start);
  return body.toString('latin1', start, end < 0 ? body.length : end);
}
