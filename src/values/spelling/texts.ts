import { toBinary, toJson, toUuid } from '../strings.js';
import { plainNumber } from './numbers.js';
import { ANY_TEXT, converter, type Spelling } from './spelling.js';

const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]]|[^\s,:{}[\]"]+/g;

export const VERBATIM: Spelling = { usual: 'verbatim', respell: (text) => text };

export const UNPADDED: Spelling = {
  usual: 'unpadded',
  respell: (text) => text.replace(/ +$/, ''),
};

export const UUID: Spelling = { usual: 'hex', respell: converter(toUuid(ANY_TEXT)) };
export const BINARY: Spelling = { usual: 'hex', respell: converter(toBinary(ANY_TEXT, { kind: 'binary' })) };

/** Refuses an object that repeats a key, which has lost a value by the time it is parsed. */
const checkJson = converter(toJson(ANY_TEXT, true));

function objectText(keysAndValues: string[]): string {
  const members = keysAndValues.flatMap((key, at) => (at % 2 === 0 ? `${key}:${keysAndValues[at + 1]}` : []));
  return `{${members.sort().join(',')}}`;
}

function scalarText(token: string): string {
  if (token.startsWith('"')) return token.includes('\\') ? JSON.stringify(JSON.parse(token)) : token;
  return /^[-\d]/.test(token) ? plainNumber(token) : token;
}

/** Works on tokens, because JSON.parse would round large numbers. */
export const PARSED_JSON: Spelling = {
  usual: 'none',
  respell(text) {
    const outer: string[][] = [];
    let items: string[] = [];
    for (const [token] of checkJson(text).matchAll(JSON_TOKEN)) {
      if (token === '{' || token === '[') {
        outer.push(items);
        items = [];
      } else if (token === '}' || token === ']') {
        const closed = token === '}' ? objectText(items) : `[${items.join(',')}]`;
        items = outer.pop() as string[];
        items.push(closed);
      } else {
        items.push(scalarText(token));
      }
    }
    return items.join('');
  },
};
