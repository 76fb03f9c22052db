import type { Name } from './ast.js';
import { Cursor } from './cursor.js';
import { tokenize } from './tokenizer.js';

/** A name that a function takes as a string. */
export function parseName(text: string): Name {
  const cursor = new Cursor(
    tokenize(text, true).flatMap(({ tokens }) => tokens),
    text,
  );
  const name = cursor.name();
  cursor.take('end');
  return name;
}
