import type { ColumnType } from '../core/columns.js';
import type { Mapping } from '../values/rule.js';

/** Brings the ways of writing one value to a single one, which is itself a way of writing that value. */
export interface Spelling {
  /** Where the single spelling ends, if `bytes[start..end]` begins with it. Else RESPELL. It makes no string. */
  end(bytes: Buffer, start: number, end: number): number;
  /** Throws BadValue where the text is no value of the type. */
  respell(text: string): string;
}

export const RESPELL = -1;
export const ANY_TEXT: ColumnType = { kind: 'text', untyped: true };

export const alwaysRespell = () => RESPELL;
export const isDigit = (byte: number | undefined) => (byte as number) >= 0x30 && (byte as number) <= 0x39;

/** The conversion that a copy would apply, so that the two agree on what a text means. */
export function converter(mapping: Mapping): (text: string) => string {
  return typeof mapping === 'string' ? (text) => text : mapping.convert;
}
