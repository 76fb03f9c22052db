// From canonical CSV to the tuples of COPY's binary format, which a server loads in under half the time that text takes.
import { byteAt, copyOver, MINUS, POINT, QUOTE, ZERO } from './bytes';
import { nearestDouble, tenTo, withDigits } from './doubles';
import { DATE, isTruth, momentKind, TIMESTAMP, TIMESTAMPTZ, twoDigits, wholeDigits } from './shapes';

/** Writes a value that this kernel does not, in at most eight bytes, and gives the position after it. */
declare function encodeRare(column: i32, start: usize, end: usize, out: usize): usize;

// The forms of ../tuples.ts. The first three are the kinds of moment.
const TEXT = 0;
const BOOLEAN = 4;
const NUMERIC = 5;
const DOUBLE = 6;
const INT16 = 7;
const INT32 = 8;

function writeText(out: usize, start: usize, end: usize): usize {
  if (byteAt(start) !== QUOTE) return copyOver(out, start, end);
  let next = out;
  for (let at = start + 1; at < end - 1; at += byteAt(at) === QUOTE ? 2 : 1) store<u8>(next++, byteAt(at));
  return next;
}

function writeInteger(out: usize, start: usize, end: usize, size: u32): usize {
  const first = byteAt(start) === MINUS ? start + 1 : start;
  if (end - first > 18 || end === first || wholeDigits(first, end) !== ((end - first) as u32)) return 0;
  const digits = withDigits(0, first, end) as i64;
  const value = first === start ? digits : -digits;
  const shifted = value << (64 - 8 * size);
  store<i64>(out, bswap(shifted));
  return shifted >> (64 - 8 * size) === value ? out + size : 0;
}

/** Digits of base 10,000, after their number, the weight of the first, the sign and the scale. */
function writeNumeric(out: usize, start: usize, end: usize): usize {
  const first = byteAt(start) === MINUS ? start + 1 : start;
  let point = first + wholeDigits(first, end);
  if (point === first) {
    point = end;
    for (let at = first; at < end; at++) {
      if (byteAt(at) === POINT && point === end) point = at;
      else if (byteAt(at) - ZERO > 9) return 0;
    }
  }
  // The server takes no more digits than these, and neither do the counts.
  if (point === first || point - first > 131_072 || end - point > 16_384) return 0;
  let next = out + 8;
  for (let at = first; at < point; next += 2) {
    const stop = at + (((point - at - 1) & 3) + 1);
    store<u16>(next, bswap(withDigits(0, at, stop) as u16));
    at = stop;
  }
  const weight = ((next - out - 8) >> 1) - 1;
  for (let at = point + 1; at < end; at += 4) {
    const stop = min(at + 4, end);
    store<u16>(next, bswap((withDigits(0, at, stop) * tenTo((at + 4 - stop) as u32)) as u16));
    next += 2;
  }
  store<u16>(out, bswap(((next - out - 8) >> 1) as u16));
  store<u16>(out, bswap(weight as u16), 2);
  store<u16>(out, first === start ? 0 : 0x40, 4);
  store<u16>(out, bswap((point === end ? 0 : end - point - 1) as u16), 6);
  return next;
}

/** In days or microseconds from 2000-01-01. */
function writeMoment(out: usize, start: usize, end: usize, kind: u32): usize {
  if (momentKind(start, end, 6) !== kind) return 0;
  const month = twoDigits(start + 5);
  // Years that start on 1 March end with their leap day.
  const year = twoDigits(start) * 100 + twoDigits(start + 2) - (month < 3 ? 1 : 0);
  const inYear = (153 * (month < 3 ? month + 9 : month - 3) + 2) / 5 + twoDigits(start + 8) - 1;
  const days = ((year * 365 + year / 4 - year / 100 + year / 400 + inYear) as i32) - 730_425;
  if (kind === DATE) {
    store<i32>(out, bswap(days));
    return out + 4;
  }
  const last = kind === TIMESTAMP ? end : end - 3;
  const hours =
    (days as i64) * 24 + (twoDigits(start + 11) as i64) - (kind === TIMESTAMPTZ ? (twoDigits(end - 2) as i64) : 0);
  const seconds = hours * 3600 + ((twoDigits(start + 14) * 60 + twoDigits(start + 17)) as i64);
  const fraction = last > start + 20 ? withDigits(0, start + 20, last) * tenTo((start + 26 - last) as u32) : 0;
  store<i64>(out, bswap(seconds * 1_000_000 + (fraction as i64)));
  return out + 8;
}

/** 0 for a rare value. */
function writeValue(form: u32, start: usize, end: usize, out: usize): usize {
  if (form === TEXT) return writeText(out, start, end);
  if (form <= TIMESTAMPTZ) return writeMoment(out, start, end, form);
  if (form === NUMERIC) return writeNumeric(out, start, end);
  if (form === BOOLEAN) {
    store<u8>(out, end - start === 4 ? 1 : 0);
    return isTruth(start, end) ? out + 1 : 0;
  }
  if (form !== DOUBLE) return writeInteger(out, start, end, form === INT16 ? 2 : form === INT32 ? 4 : 8);
  const value = nearestDouble(start, end);
  store<u64>(out, bswap(reinterpret<u64>(value)));
  return abs(value) >= 0 ? out + 8 : 0;
}

/** Gives the length of what it wrote. */
export function writeTuples(input: usize, ends: usize, count: i32, forms: usize, width: i32, output: usize): usize {
  let out = output;
  let start = input;
  for (let field = 0; field < count; field += width) {
    store<u16>(out, bswap(width as u16));
    out += 2;
    for (let column = 0; column < width; column++) {
      const end = input + load<u32>(ends + ((field + column) << 2));
      let after = start === end ? out + 4 : writeValue(load<u32>(forms + (column << 2)), start, end, out + 4);
      if (after === 0) after = encodeRare(column, start, end, out + 4);
      store<i32>(out, start === end ? -1 : bswap((after - out - 4) as i32));
      out = after;
      start = end + 1;
    }
  }
  return out - output;
}
