// What follows a file's last record: a client's count of rows, its prompts, or the end mark of DOS.
import { LF } from '../../csv/bytes.js';

/** Far more than the longest closing. */
export const CLOSING_BYTES = 4096;

const ROWS = 'rows?|Zeilen?|lignes?|filas?|rig[ah]e?|linhas?|rader|rad|rijen|rij|wiersze?y?|строк[аи]?|行';
/** The first is psql's and vsql's. A blank line comes before each of the others. */
const COUNTS = [
  new RegExp(`^\\((\\d+) ?(?:${ROWS})\\)$`),
  /^\((\d+) (?:rows?|row\(s\)) affected\)$/,
  /^(\d+|no) (?:rows?|record\(s\)) selected\.?$/,
  /^(\d+) rows? in set(, \d+ warnings?)?( \([\w. ]+ sec\))?$/,
];
const CHATTER = /^(SQL>|Time: .* ms\b|Elapsed: [\d:.]+$|Completion time: \d{4}-)|^$/;

export interface Closing {
  /** Where the records end. */
  end: number;
  /** Present where the client has counted them. */
  rows?: number | undefined;
  /** The count is in psql's words, and psql quotes nothing. */
  psql?: boolean;
  db2?: boolean;
}

interface ClosingRules {
  lineEnd: string;
  /** Whether to look for a count. */
  counts: boolean;
  /** The file is known to be a client's output, so that closing blank lines and prompts are no rows. */
  printed?: boolean;
  escapes?: boolean;
}

/** For bytes that end a file. */
export function closingOf(bytes: Buffer, { lineEnd, counts, printed, escapes }: ClosingRules): Closing {
  const from = Math.max(bytes.length - CLOSING_BYTES, 0);
  let text = bytes.toString('latin1', from).replace(/\cZ+$|(?<=\n)\cZ\r\n$/, '');
  // An editor ends even a file of CRs with a line feed.
  if (lineEnd === '\r') text = text.replace(/\r?\n$/, '\r');
  if (escapes) text = text.replace(/(?<=\n)\\\.\r?\n*$/, '');
  const lines = text.split(new RegExp(`(?<=${lineEnd})`));
  const endBefore = (line: number) => from + lines.slice(0, line).join('').length;
  const spelled = lines.map((line) =>
    Buffer.from(line, 'latin1')
      .toString()
      .replace(/[\r\n]+$/, ''),
  );
  const last = spelled.findLastIndex((line) => !CHATTER.test(line));
  const footer = (spelled[last] ?? '')
    .replace(/(?<![,;|\s])[,;|\s]+$/, '')
    .trim()
    .replace(/^"(.*)"$/, '$1');
  const form = counts && (last > 0 || from === 0) ? COUNTS.findIndex((count) => count.test(footer)) : -1;
  if (form < 0) {
    const end = printed ? endBefore(last + 1) : from + text.length;
    // The line feed that was taken for a CR is no part of the last value.
    return { end: lineEnd === '\r' && bytes[end - 1] === LF ? end - 1 : end };
  }
  const rows = Number(COUNTS[form]?.exec(footer)?.[1]) || 0;
  const end = endBefore(form > 0 && spelled[last - 1] === '' ? last - 1 : last);
  return { end, rows, psql: form === 0, db2: footer.includes('record(s)') };
}

/** Gives the pieces without their closing, and then tells what that was. */
export async function* beforeClosing(
  pieces: AsyncIterable<Buffer>,
  rules: ClosingRules,
  tell: (closing: Closing) => void,
): AsyncGenerator<Buffer> {
  let held: Buffer = Buffer.alloc(0);
  for await (const piece of pieces) {
    if (piece.length < CLOSING_BYTES) {
      const joined = Buffer.concat([held, piece]);
      held = joined.subarray(-2 * CLOSING_BYTES);
      if (joined.length > held.length) yield joined.subarray(0, -held.length);
    } else {
      if (held.length > 0) yield held;
      yield piece.subarray(0, -CLOSING_BYTES);
      held = piece.subarray(-CLOSING_BYTES);
    }
  }
  const closing = closingOf(held, rules);
  tell(closing);
  yield held.subarray(0, closing.end);
}
