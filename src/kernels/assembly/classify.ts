// To find a column's type, values of one shape all say the same. So only the first of each shape in a batch needs a
// closer look, together with how many there are.
import { byteAt, equal, MINUS, QUOTE, within, ZERO } from './bytes';
import { startOf } from './field-ends';
import { isBlank, isClock, isTruth, momentKind, wholeDigits } from './shapes';

// What ../classify.ts says of each column, beside a word for the bytes of its longest value.
const TEXT = 1;
const VERSIONS = 2;
const SINGLY = 3;

// A shape is one of these, and below them its details. A value with none is looked at by itself.
const NUMBER: u32 = 1 << 18;
const TENTHS: u32 = 2 << 18;
const WORD: u32 = 3 << 18;
const MOMENT: u32 = 4 << 18;

const SLOTS = 1 << 14;

function numberIn(start: usize, end: usize): u32 {
  let value: u32 = 0;
  for (let at = start; at < end; at++) value = value * 10 + byteAt(at) - ZERO;
  return value;
}

/** All that ../../values/versions.ts tells apart. */
function versionShape(start: usize, point: usize, end: usize): u32 {
  const whole = point - start > 4 ? 9999 : numberIn(start, point);
  const minor = numberIn(point + 1, end);
  const isLong = end - point === 3;
  if (whole <= 2100 && (!isLong || minor % 10 === 0))
    return TENTHS | (isLong ? 1 << 15 : 0) | (whole * 10 + (isLong ? minor / 10 : minor));
  const isLarge = whole > 999 && (whole < 1900 || whole > 2100);
  return NUMBER | (isLarge ? 1 << 11 : 0) | (minor < 10 || minor > 39 ? 1 << 12 : 0) | (minor === 25 ? 1 << 13 : 0);
}

function shapeOf(start: usize, end: usize, mode: i32): u32 {
  const first = byteAt(start) === MINUS ? start + 1 : start;
  const whole = wholeDigits(first, end);
  if (whole === 0) {
    if (isTruth(start, end)) return WORD;
    if (end - start === 8 && isClock(start)) return WORD | 1;
    if (end - start === 1) return WORD | 0x100 | byteAt(start);
    const kind = momentKind(start, end, 6);
    return kind === 0 ? 0 : MOMENT | kind;
  }
  const isZero = byteAt(first) === ZERO;
  if (mode === SINGLY || whole > 15 || (isZero && whole > 1)) return 0;
  const scale = first + whole === end ? 0 : ((end - first) as u32) - whole - 1;
  const shape =
    mode === VERSIONS && first === start && (scale === 1 || scale === 2)
      ? versionShape(first, first + whole, end)
      : NUMBER;
  return shape >= TENTHS
    ? shape
    : shape | whole | (scale << 4) | (isZero ? 1 << 9 : 0) | (first === start ? 0 : 1 << 10);
}

function lengthOf(start: usize, end: usize): u32 {
  if (byteAt(start) !== QUOTE) return (end - start) as u32;
  let quotes: u32 = 0;
  for (let at = start; at < end; at += 16)
    quotes += popcnt(i8x16.bitmask(equal(v128.load(at), QUOTE)) & within(at, end));
  return ((end - start) as u32) - 1 - (quotes >> 1);
}

/**
 * Writes the samples of ../classify.ts, column by column, and gives how many there are. `table` is room for two words
 * in each of the slots.
 */
export function classify(
  input: usize,
  ends: usize,
  count: i32,
  columns: usize,
  width: i32,
  table: usize,
  samples: usize,
): i32 {
  memory.fill(table, 0, SLOTS << 3);
  let next = samples;
  for (let column = 0; column < width; column++) {
    const mode = load<i32>(columns + (column << 3));
    const own = next;
    let longest: u32 = 0;
    let previous: u32 = 0;
    let sample: usize = 0;
    for (let field = column; field < count; field += width) {
      const start = startOf(input, ends + (field << 2));
      const end = input + load<u32>(ends + (field << 2));
      if (((end - start) as u32) > longest) longest = max(longest, lengthOf(start, end));
      if (start !== end && (byteAt(start) > QUOTE || !isBlank(start, end))) {
        const shape = mode === TEXT ? WORD : shapeOf(start, end, mode);
        if (shape === 0 || shape !== previous) {
          // Two shapes that share a slot push each other out, which costs only one more look at each.
          const slot = table + (((shape * 0x9e3779b1) >> 18) << 3);
          sample = load<u32>(slot, 4);
          if (shape === 0 || load<u32>(slot) !== shape || sample < own) {
            sample = next;
            next += 16;
            store<u32>(slot, shape);
            store<u32>(slot, sample, 4);
            store<u64>(sample, field as u64);
            store<u32>(sample, start - input, 8);
            store<u32>(sample, end - input, 12);
          }
          previous = shape;
        }
        store<i32>(sample, load<i32>(sample, 4) + 1, 4);
      }
    }
    store<u32>(columns + (column << 3), longest, 4);
  }
  return ((next - samples) >> 4) as i32;
}
