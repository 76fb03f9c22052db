import { ByteSink, COMMA, CR, LF } from './bytes.js';
import { writeField } from './canonical.js';

const SPACE = 0x20;

export interface CsvDialect {
  delimiter: string;
  quote: string;
  /** An unquoted field with this text is NULL. */
  null: string;
  /** LF stands for CRLF too. */
  lineEnd: '\n' | '\r';
}

/** A problem with the text at a line. The message continues "FILE, line N: ". */
export class CsvError extends Error {
  constructor(
    readonly line: number,
    problem: string,
    readonly remedy: string,
  ) {
    super(problem);
  }
}

export interface Parsed {
  /** Canonical CSV. */
  bytes: Buffer;
  /** For each record, the line that it starts on and its number of fields. A line of nothing or of spaces has none. */
  lines: number[];
  widths: number[];
  /** How much of the input these records took. */
  consumed: number;
}

/** Transcodes a file's CSV to the canonical form, bytes to bytes. */
export class CsvParser {
  private readonly delimiter: number;
  private readonly quote: number;
  private readonly lineEnd: number;
  private readonly nullMark: Buffer;
  private readonly value = new ByteSink(1024);

  constructor(
    dialect: CsvDialect,
    /** The line that the next record starts on. */
    public line = 1,
  ) {
    this.delimiter = dialect.delimiter.charCodeAt(0);
    this.quote = dialect.quote.charCodeAt(0);
    this.lineEnd = dialect.lineEnd === '\n' ? LF : CR;
    this.nullMark = Buffer.from(dialect.null);
  }

  /** Reads up to `limit` whole records. Unless the input is `final`, what follows its last line end is left unread. */
  parse(input: Buffer, final: boolean, limit = Infinity): Parsed {
    const sink = new ByteSink(input.length + (input.length >> 3) + 16);
    const parsed = { lines: [] as number[], widths: [] as number[], consumed: 0 };
    while (parsed.consumed < input.length && parsed.lines.length < limit) {
      const [written, line] = [sink.length, this.line];
      const end = this.record(input, parsed.consumed, final, sink, parsed.widths);
      if (end < 0) {
        sink.length = written;
        this.line = line;
        break;
      }
      parsed.lines.push(line);
      parsed.consumed = end;
    }
    return { ...parsed, bytes: sink.take() };
  }

  /** Gives the position after the record, or -1 if the input ends first. */
  private record(input: Buffer, from: number, final: boolean, sink: ByteSink, widths: number[]): number {
    const { delimiter, lineEnd, nullMark } = this;
    let at = from;
    for (let width = 1; ; width++, at++) {
      const quoted = input[at] === this.quote;
      if (quoted) at = this.quotedField(input, at, final, sink);
      if (at < 0) return -1;
      const start = at;
      while (at < input.length && input[at] !== delimiter && input[at] !== lineEnd) at++;
      if (at === input.length && !final) return -1;
      const last = input[at] !== delimiter;
      let end = at;
      while (last && end > start && input[end - 1] === CR) end--;
      if (quoted && end > start) {
        const remedy = 'Double each quote inside a quoted field, or check --delimiter and --quote';
        throw new CsvError(this.line, 'text follows the closing quote of a field', remedy);
      }
      const isMark = end - start === nullMark.length && (end === start || nullMark.compare(input, start, end) === 0);
      if (!quoted && !isMark) writeField(sink, input, start, end);
      sink.byte(last ? LF : COMMA);
      if (!last) continue;
      this.line++;
      widths.push(width === 1 && input.subarray(from, end).every((byte) => byte === SPACE) ? 0 : width);
      return Math.min(at + 1, input.length);
    }
  }

  private quotedField(input: Buffer, opening: number, final: boolean, sink: ByteSink): number {
    const { quote, lineEnd, value } = this;
    let lines = 0;
    let doubled = false;
    let at = opening + 1;
    for (; at < input.length; at++) {
      const byte = input[at];
      if (byte === lineEnd) lines++;
      if (byte !== quote) continue;
      if (input[at + 1] !== quote) break;
      doubled = true;
      at++;
    }
    if (at >= input.length) {
      if (!final) return -1;
      throw new CsvError(this.line, 'a quote is opened and never closed', 'Close it, or set another with --quote');
    }
    this.line += lines;
    if (doubled) {
      const bytes = value.reserve(at - opening);
      let length = 0;
      for (let from = opening + 1; from < at; from += input[from] === quote ? 2 : 1)
        bytes[length++] = input[from] as number;
      writeField(sink, bytes, 0, length);
    } else {
      writeField(sink, input, opening + 1, at);
    }
    return at + 1;
  }
}
