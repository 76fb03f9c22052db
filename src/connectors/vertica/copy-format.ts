// The input of Vertica's default parser, in the one form that loses nothing: NULL is an empty field, every
// string is enclosed, and a backslash precedes each byte that would otherwise frame the data.

import { type Column, findNamed } from '../../core/columns.js';
import { ByteSink } from '../../csv/bytes.js';
import { quoteName, quoteTable, quoteText } from '../../database/sql/quoting.js';
import { encloseFields } from '../../kernels/enclose.js';
import type { TableName } from '../../spi/plan.js';

/** COPY skips a blank line, which is what a lone NULL would be. So one column gets a second field to ignore. */
const needsFiller = (columns: Column[]) => columns.length === 1;

/** How one COPY from the client is sent and shown. */
interface CopyStream {
  gzip?: boolean | undefined;
  /** Its name in `v_monitor.load_streams`. */
  stream?: string;
}

/** `format` is the parser and its options. */
export function localCopy(into: string, format: string, keyword: string, { gzip, stream }: CopyStream = {}): string {
  const named = stream && `STREAM NAME ${quoteText(stream)}`;
  const clauses = [gzip && 'GZIP', format, 'ENFORCELENGTH', 'ABORT ON ERROR', keyword, named, 'NO COMMIT'];
  return `COPY ${into} FROM LOCAL STDIN ${clauses.filter(Boolean).join(' ')}`;
}

export function copyStatement(table: TableName, columns: Column[], keyword: string, sending?: CopyStream): string {
  const list = columns.map(({ name, type }) => quoteName(name) + (type.kind === 'binary' ? " FORMAT 'hex'" : ''));
  if (needsFiller(columns)) list.push(`${findNamed(columns, 'padding') ? 'padding_2' : 'padding'} FILLER INT`);
  return localCopy(`${quoteTable(table)} (${list.join(', ')})`, "DELIMITER '|' ENCLOSED BY ''''", keyword, sending);
}

/**
 * Transcodes canonical CSV. For each string and binary value it adds one more than the value's bytes to its
 * column's place in `sizes`, which lets the stored values be audited. The result lies in the `sink`, until that is used again.
 */
export function encodeCopy(bytes: Buffer, columns: Column[], sizes: number[], sink = new ByteSink(0)): Buffer {
  const kinds = columns.map(({ type }) =>
    type.kind === 'text' ? 'string' : type.kind === 'binary' ? 'binary' : 'bare',
  );
  const enclosed = encloseFields(bytes, kinds);
  for (const [at, size] of enclosed.sizes.entries()) sizes[at] = (sizes[at] as number) + size;
  return sink.lend(enclosed.bytes);
}
