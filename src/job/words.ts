// Messages are written with flags. In a job, they name its keys.

import { optionKeys } from './keys.js';

const QUOTED = /(?<![\w'"])(?:"(?:[^"\\]|\\.)*"|'[^']*')(?!\w)/;
const COMMAND = /\bbulkhaul (?:copy|runs?|resume|verify|preview|ddl|init|doctor|serve|worker)\b(?:(?![,;.] ).)*/;
const FLAG = /(?<![^\s(])--([a-z][a-z-]*)(?![\w/=]|\.\w)/;
const PIECES = new RegExp([QUOTED, COMMAND, FLAG].map(({ source }) => source).join('|'), 'g');

/** How much of an SQL comment tells it from a flag. */
const COMMENT_CHARS = 12;

/** Quoted text, commands, and what a server repeats of the user's `own` texts stay as they are. */
export function inJobWords(message: string, own: string[] = []): string {
  if (!message.includes('--')) return message;
  const keys = optionKeys();
  return message.replace(PIECES, (piece, flag: string | undefined, at: number) => {
    const key = flag?.replaceAll('-', '_') ?? '';
    if (key !== 'queue' && !keys.has(key)) return piece;
    const comments = own.flatMap((text) => text.match(new RegExp(`${piece}.{0,${COMMENT_CHARS}}`, 'g')) ?? []);
    return comments.some((comment) => message.startsWith(comment.trimEnd(), at)) ? piece : key;
  });
}
