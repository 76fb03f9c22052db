// A server that repeats a statement in its error may change its case or quoting, cut it, or name one word of it.
import { type RunVariables, valuesIn } from './variables.js';

export const WORD = /[\p{L}\p{N}]+/gu;
/** A shorter end of a word is more likely the server's own. */
const SHORTEST_PIECE = 4;

export const escaped = (text: string) => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');

/** Matches the value however its quotes are doubled or escaped, and its spaces folded. */
function patternOf(value: string): RegExp {
  const parts = value.trim().split(/(["'`\\]+|\s+)/);
  const flexible = parts.map((part, at) => (at % 2 === 0 ? escaped(part) : /\s/.test(part) ? '\\s+' : '["\'`\\\\]+'));
  return new RegExp(flexible.join('') || '(?!)', 'giu');
}

/** Where a message has the value, or a word of it, or the start or end of such a word. */
function* spansOf(message: string, value: string): Generator<[start: number, end: number]> {
  const spellings = [value, value.toUpperCase()];
  for (const spelling of spellings)
    for (const { 0: found, index } of message.matchAll(patternOf(spelling))) yield [index, index + found.length];
  const words = spellings.flatMap((spelling) => spelling.toLowerCase().match(WORD) ?? []);
  for (const { 0: found, index } of message.matchAll(WORD)) {
    const piece = found.toLowerCase();
    const isCutFrom = (word: string) =>
      (word.startsWith(piece) &&
        (piece.length >= SHORTEST_PIECE || /^(["'`…]|\.\.\.)/.test(message.slice(index + found.length)))) ||
      (word.endsWith(piece) && piece.length >= SHORTEST_PIECE);
    if (words.some((word) => word === piece || isCutFrom(word))) yield [index, index + found.length];
  }
}

/** For errors that may quote text into which variables were put. */
export function hideVariables(message: string, templates: string[], own?: RunVariables): string {
  const owners: (string | undefined)[] = [];
  for (const [name, value] of templates.flatMap((template) => [...valuesIn(template, own)])) {
    const spans = [...spansOf(message, value)].toSorted(([a], [b]) => a - b);
    for (const [at, [start, end]] of spans.entries()) {
      // What lies between two of its words is the value's too.
      const [next = end] = spans[at + 1] ?? [];
      const until = next > end && /^[^\p{L}\p{N}]+$/u.test(message.slice(end, next)) ? next : end;
      for (let place = start; place < until; place++) owners[place] ??= name;
    }
  }
  return message
    .split('')
    .map((letter, at) => (!owners[at] ? letter : owners[at] === owners[at - 1] ? '' : `\${${owners[at]}}`))
    .join('');
}
