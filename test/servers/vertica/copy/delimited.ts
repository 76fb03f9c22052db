import { fold } from '../bytes.js';
import type { Dialect } from '../sql/ast.js';

/**
 * Vertica's default parser. A record ends at any unescaped terminator, even between enclosures.
 * Guess: `""` is an empty string. An unescaped newline ends the record even inside quotes. A field with a stray quote
 * is read as unenclosed.
 * Guess: the NULL marker ignores case, and blank lines count in row numbers.
 */
export class DelimitedParser {
  private pending = '';
  /** Whether the input so far ends in an escape that still waits for its character. */
  private escaping = false;
  private readonly escapes?: RegExp;
  private readonly nullMarker: string;

  constructor(
    private readonly dialect: Dialect,
    private readonly onRecord: (record: string) => void,
  ) {
    const code = dialect.escape?.charCodeAt(0).toString(16).padStart(2, '0');
    this.escapes = code ? new RegExp(`\\x${code}(.)`, 'gs') : undefined;
    this.nullMarker = fold(dialect.nullMarker);
  }

  push(text: string): void {
    const { terminator } = this.dialect;
    let start = 0;
    for (let end = text.indexOf(terminator); end >= 0; end = text.indexOf(terminator, end + 1)) {
      if (this.isEscaped(text, end, this.escaping)) continue;
      const record = this.pending + text.slice(start, end);
      this.pending = '';
      start = end + 1;
      this.onRecord(record);
    }
    this.pending += text.slice(start);
    this.escaping = this.isEscaped(text, text.length, this.escaping);
  }

  /** The last record of a batch needs no terminator. */
  flush(): void {
    const record = this.pending;
    this.pending = '';
    this.escaping = false;
    if (record) this.onRecord(record);
  }

  /** An enclosed field is never NULL. One whose enclosure closes too early is read as if it had none. */
  fields(record: string, alterEnclosed?: (text: string) => string | null): (string | null)[] {
    const { delimiter, enclosure, escape: escapeWith } = this.dialect;
    const escapes = escapeWith !== undefined && record.includes(escapeWith) ? this.escapes : undefined;
    const fields: (string | null)[] = [];
    for (let start = 0; start <= record.length; ) {
      const close =
        enclosure !== undefined && record[start] === enclosure
          ? this.find(record, enclosure, start + 1)
          : record.length;
      const enclosed = close < record.length && (close + 1 === record.length || record[close + 1] === delimiter);
      const end = enclosed ? close + 1 : this.find(record, delimiter, start);
      const raw = enclosed ? record.slice(start + 1, close) : record.slice(start, end);
      if (!enclosed && raw.length === this.nullMarker.length && (!raw || fold(raw) === this.nullMarker))
        fields.push(null);
      else {
        const text = escapes ? raw.replace(escapes, '$1') : raw;
        fields.push(enclosed && alterEnclosed ? alterEnclosed(text) : text);
      }
      start = end + 1;
    }
    return fields;
  }

  /** The next unescaped `character`, or the end of the record. */
  private find(record: string, character: string, from: number): number {
    let at = record.indexOf(character, from);
    while (at >= 0 && this.isEscaped(record, at, false)) at = record.indexOf(character, at + 1);
    return at < 0 ? record.length : at;
  }

  private isEscaped(text: string, at: number, escapingBefore: boolean): boolean {
    let start = at;
    while (start > 0 && text[start - 1] === this.dialect.escape) start--;
    return ((at - start) % 2 === 1) !== (start === 0 && escapingBefore);
  }
}
