import type { Column } from '../../../core/columns.js';
import { pickFields } from '../../../csv/fields.js';

/** A file's columns are text until a target's types say otherwise. */
export function textColumn(name: string): Column {
  return { name, nullable: true, type: { kind: 'text', untyped: true } };
}

/** The fields at these positions, from records of that `width`. */
export function fieldsAt(bytes: Buffer, width: number, positions: number[]): Buffer {
  const all = positions.length === width && positions.every((position, at) => position === at);
  return all ? bytes : pickFields(bytes, positions);
}
