// From canonical CSV to fields divided by bars, in which strings are enclosed and a backslash precedes each byte that
// would otherwise frame the data.
import { BACKSLASH, byteAt, COMMA, copyOver, equal, LF, QUOTE, within } from './bytes';

const BAR: u32 = 0x7c;
const APOSTROPHE: u32 = 0x27;
// A column has four words: what it is, the sum of its values' sizes, and how many bare ones follow if it is bare.
const BARE = 0;
const STRING = 1;
const BINARY = 2;

/** How many bytes the last value had. */
let size: u32 = 0;

function writeEscaped(from: usize, start: usize, end: usize): usize {
  let out = from;
  let at = start;
  size = (end - start) as u32;
  while (at < end) {
    const vector = v128.load(at);
    v128.store(out, vector);
    const framing = v128.or(
      v128.or(equal(vector, BAR), equal(vector, APOSTROPHE)),
      v128.or(equal(vector, LF), equal(vector, BACKSLASH)),
    );
    const marks: u32 = i8x16.bitmask(v128.or(framing, equal(vector, QUOTE))) & within(at, end);
    const plain: usize = marks === 0 ? min(end - at, 16) : ctz(marks);
    at += plain;
    out += plain;
    if (marks !== 0) {
      if (byteAt(at) === QUOTE) {
        at++;
        size--;
      } else {
        store<u8>(out++, BACKSLASH);
      }
      store<u8>(out++, byteAt(at++));
    }
  }
  return out;
}

/** The first byte that keeps its field from being copied as it is. A line feed within a value has a quote before it. */
function nextFraming(start: usize, end: usize): usize {
  for (let at = start; at < end; at += 16) {
    const vector = v128.load(at);
    const marks = i8x16.bitmask(
      v128.or(
        v128.or(equal(vector, BAR), equal(vector, APOSTROPHE)),
        v128.or(equal(vector, QUOTE), equal(vector, BACKSLASH)),
      ),
    );
    if (marks !== 0) return at + ctz(marks);
  }
  return end;
}

/** For bare fields in a row that have no framing byte. */
function writeRun(out: usize, start: usize, end: usize): usize {
  for (let at = start; at < end; at += 16) {
    const vector = v128.load(at);
    v128.store(out + (at - start), v128.bitselect(i8x16.splat(BAR as i8), vector, equal(vector, COMMA)));
  }
  return out + (end - start);
}

/** Gives the length of what it wrote. A record of one field gets a second, so that a NULL is no blank line. */
export function enclose(input: usize, ends: usize, count: i32, columns: usize, width: i32, output: usize): usize {
  let out = output;
  let start = input;
  let column = 0;
  const inputEnd = count > 0 ? input + load<u32>(ends + ((count - 1) << 2)) : input;
  let framing = nextFraming(input, inputEnd);
  for (let field = 0; field < count; field++) {
    const state = columns + (column << 4);
    const kind = load<i32>(state);
    const more = load<i32>(state, 8);
    let end = input + load<u32>(ends + ((field + more) << 2));
    if (start > framing) framing = nextFraming(start, inputEnd);
    if (kind === BARE && framing >= end) {
      out = writeRun(out, start, end);
      field += more;
      column += more;
    } else {
      end = input + load<u32>(ends + (field << 2));
      if (start !== end) {
        const quotes: usize = byteAt(start) === QUOTE ? 1 : 0;
        // With its prefix of 0x, an empty binary value is not an empty field.
        store<u16>(out, kind === BINARY ? 0x7830 : APOSTROPHE);
        size = (end - start) as u32;
        out =
          framing >= end ? copyOver(out + kind, start, end) : writeEscaped(out + kind, start + quotes, end - quotes);
        if (kind === STRING) store<u8>(out++, APOSTROPHE);
        if (kind !== BARE) store<u32>(state, load<u32>(state, 4) + 1 + (kind === BINARY ? size >> 1 : size), 4);
      }
    }
    if (width === 1) {
      store<u16>(out, 0x307c);
      out += 2;
    }
    start = end + 1;
    column = column + 1 === width ? 0 : column + 1;
    store<u8>(out++, column === 0 ? LF : BAR);
  }
  return out - output;
}
