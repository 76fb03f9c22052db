import { BACKSLASH, type ByteSink, COMMA, CR, LF, QUOTE } from './bytes.js';

/**
 * Bare, each of these would mean something else: nothing is NULL, a line of `\.` ends PostgreSQL's COPY,
 * and readers drop a leading U+FEFF.
 */
export function startsAmbiguously(bytes: Buffer, start: number, end: number): boolean {
  const first = bytes[start];
  if (start === end) return true;
  if (first === BACKSLASH) return end - start === 2 && bytes[start + 1] === 0x2e;
  return first === 0xef && bytes[start + 1] === 0xbb && bytes[start + 2] === 0xbf;
}

/** Writes a value, which is not NULL, as one field. */
export function writeField(sink: ByteSink, bytes: Buffer, start: number, end: number, delimiter = COMMA): void {
  if (!startsAmbiguously(bytes, start, end)) {
    const out = sink.reserve(end - start);
    let length = sink.length;
    let at = start;
    for (; at < end; at++) {
      const byte = bytes[at] as number;
      if (byte === delimiter || byte === QUOTE || byte === LF || byte === CR) break;
      out[length++] = byte;
    }
    if (at === end) {
      sink.length = length;
      return;
    }
  }
  writeQuoted(sink, bytes, start, end);
}

export function writeQuoted(sink: ByteSink, bytes: Buffer, start: number, end: number): void {
  const out = sink.reserve(2 * (end - start) + 2);
  let length = sink.length;
  out[length++] = QUOTE;
  for (let at = start; at < end; at++) {
    const byte = bytes[at] as number;
    if (byte === QUOTE) out[length++] = QUOTE;
    out[length++] = byte;
  }
  out[length++] = QUOTE;
  sink.length = length;
}

export function writeText(sink: ByteSink, text: string): void {
  const bytes = Buffer.from(text);
  writeField(sink, bytes, 0, bytes.length);
}

/** Counts the whole records at the start of `bytes`: as many as end within `limit`, but one at least. */
export function scanRecords(bytes: Buffer, limit = Infinity): { rows: number; end: number } {
  let rows = 0;
  let end = 0;
  let quote = bytes.indexOf(QUOTE);
  let lineEnd = bytes.indexOf(LF);
  while (lineEnd >= 0 && (lineEnd < limit || rows === 0)) {
    if (quote < 0 || quote > lineEnd) {
      rows++;
      end = lineEnd + 1;
      lineEnd = bytes.indexOf(LF, end);
      continue;
    }
    const closing = bytes.indexOf(QUOTE, quote + 1);
    if (closing < 0) break;
    if (closing > lineEnd) lineEnd = bytes.indexOf(LF, closing);
    quote = bytes.indexOf(QUOTE, closing + 1);
  }
  return { rows, end };
}
