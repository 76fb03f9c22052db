import type { Column, Extent } from '../../core/columns.js';
import type { Batch } from '../../core/connector.js';
import { FieldCursor } from '../../csv/fields.js';
import { pickFields } from '../../csv/reader.js';

/** A file's columns are text until a target's types say otherwise. */
export function textColumns(names: string[]): Column[] {
  return names.map((name) => ({ name, nullable: true, type: { kind: 'text', untyped: true } }));
}

/** The fields of `columns`, from records whose fields have these `names`. */
export function fieldsOf(bytes: Buffer, names: string[], columns: Column[]): Buffer {
  const positions = columns.map(({ name }) => names.indexOf(name));
  const all = positions.length === names.length && positions.every((position, at) => position === at);
  return all ? bytes : pickFields(bytes, positions);
}

export async function measureFields(batches: AsyncIterable<Batch>, width: number): Promise<Extent[]> {
  const extents = Array.from({ length: width }, () => ({ bytes: 0 }));
  for await (const { bytes } of batches) {
    for (const field = new FieldCursor(bytes); field.next(); ) {
      const extent = extents[field.column] as Extent;
      if (field.end - field.start > extent.bytes) extent.bytes = Math.max(extent.bytes, field.text('latin1').length);
    }
  }
  return extents;
}
