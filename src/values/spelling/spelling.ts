import type { ColumnType } from '../../core/columns.js';
import type { UsualSpelling } from '../../kernels/hash.js';
import type { Mapping } from '../rule.js';

/** Brings the ways of writing one value to a single one, which is itself a way of writing that value. */
export interface Spelling {
  usual: UsualSpelling;
  /** Throws BadValue where the text is no value of the type. */
  respell(text: string): string;
}

export const ANY_TEXT: ColumnType = { kind: 'text', untyped: true };

/** The conversion that a copy would apply, so that the two agree on what a text means. */
export function converter(mapping: Mapping): (text: string) => string {
  return typeof mapping === 'string' ? (text) => text : mapping.convert;
}
