import { toBytes } from '../bytes.js';
import type { Format, Loader } from '../copy/loader.js';
import type { FlexParser } from '../sql/ast.js';
import type { Style } from '../types/text.js';
import { recordLoader } from './records.js';
import { type Entry, encodeVMap } from './vmap.js';

/** Numbers keep their text, and a map its duplicate keys. */
type Json = string | null | Nested;
type Nested = { list: boolean; members: [string, Json][] };

const BLANK = /[ \t\r\n]*/y;
const BETWEEN_RECORDS = /[ \t\r\n,[\]]*/y;
const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/sy;
const WORD = /[\w.+-]*/y;
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;
const WORDS = new Map([
  ['true', 'T'],
  ['false', 'F'],
  ['null', null],
]);

/** The input ended inside a record. */
class Incomplete extends Error {}

class Reader {
  at = 0;

  constructor(readonly text: string) {}

  match(pattern: RegExp): string {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.text)?.[0];
    if (found === undefined) throw new Incomplete();
    this.at += found.length;
    return found;
  }

  value(): Json {
    const first = this.peek();
    if (first === '"') return this.string();
    if (first === '{' || first === '[') return this.nested(first === '[');
    const word = this.match(WORD);
    this.peek();
    if (!WORDS.has(word) && !NUMBER.test(word)) throw new SyntaxError();
    return WORDS.has(word) ? (WORDS.get(word) as Json) : word;
  }

  nested(list: boolean): Nested {
    const close = list ? ']' : '}';
    const members: Nested['members'] = [];
    this.expect(list ? '[' : '{');
    while (this.peek() !== close) {
      if (members.length > 0) this.expect(',');
      const key = list ? String(members.length) : this.string();
      if (!list) this.expect(':');
      members.push([key, this.value()]);
    }
    this.at++;
    return { list, members };
  }

  private string(): string {
    if (this.peek() !== '"') throw new SyntaxError();
    const body = this.match(STRING).slice(1, -1);
    // biome-ignore lint/suspicious/noControlCharactersInRegex: JSON forbids them in a string
    if (/[\x00-\x1f]/.test(body)) throw new SyntaxError();
    return body.replace(/(?:\\u[0-9a-fA-F]{4})+|\\./g, (escaped) => toBytes(JSON.parse(`"${escaped}"`)));
  }

  private peek(): string {
    this.match(BLANK);
    if (this.at === this.text.length) throw new Incomplete();
    return this.text.charAt(this.at);
  }

  private expect(character: string): void {
    if (this.peek() !== character) throw new SyntaxError();
    this.at++;
  }
}

function flatten({ members }: Nested, parameters: FlexParser['parameters'], prefix = ''): Entry[] {
  return members.flatMap(([key, value]): Entry[] => {
    if (value === null || typeof value === 'string') return [[prefix + key, value]];
    if (value.list ? parameters.flatten_arrays : parameters.flatten_maps)
      return flatten(value, parameters, `${prefix}${key}.`);
    return [[prefix + key, encodeVMap(flatten(value, parameters))]];
  });
}

/**
 * FJSONPARSER: repeated objects, or a list of them. Without a terminator, nothing is read after invalid JSON.
 * Invalid JSON is one reject. The terminator is the parameter `record_terminator`.
 * Guess: booleans become T and F.
 */
export function jsonFormat(loader: Loader, parser: FlexParser, style: Style): Format {
  const load = recordLoader(loader, parser, style);
  const terminator = String(parser.parameters.record_terminator);
  let pending = '';
  let skipping = false;
  const read = (last: boolean) => {
    const reader = new Reader(pending);
    pending = '';
    for (;;) {
      if (skipping) {
        const end = terminator ? reader.text.indexOf(terminator, reader.at) : -1;
        if (end < 0) return;
        reader.at = end + terminator.length;
        skipping = false;
      }
      reader.match(BETWEEN_RECORDS);
      const start = reader.at;
      if (start === reader.text.length) return;
      try {
        load(flatten(reader.nested(false), parser.parameters));
      } catch (error) {
        if (!(error instanceof Incomplete || error instanceof SyntaxError)) throw error;
        if (error instanceof Incomplete && !last) {
          pending = reader.text.slice(start);
          return;
        }
        loader.reject('Invalid JSON');
        reader.at = start;
        skipping = true;
      }
    }
  };
  return {
    push(data) {
      pending += data.toString('latin1');
      read(false);
    },
    flush: () => read(true),
  };
}
