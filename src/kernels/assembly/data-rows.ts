// From a server's DataRow frames to canonical CSV. It writes the common values, and hands the rare ones back.
import { byteAt, COMMA, copyOver, LF, writeField } from './bytes';
import { DAY_MICROS, FIRST_DAY, LAST_DAY, writeDate, writeDecimal, writeDouble, writeTimestamp } from './digits';

/** Writes a value that this kernel does not, and gives the position after it. */
declare function writeRare(column: i32, start: usize, end: usize, out: usize): usize;

// The forms of ../data-rows.ts, which gives each column two words: a form and its detail.
const STRING = 1;
const VERBATIM = 2;
const BOOLEAN = 3;
const INTEGER = 4;
const DOUBLE = 5;
const DATE = 6;
const TIMESTAMP = 7;

const DATA_ROW: u32 = 0x44;
const HEADER: usize = 5;

function int32At(at: usize): i32 {
  return bswap(load<i32>(at));
}

function isWholeFrame(type: u32, frame: usize, inputEnd: usize): bool {
  return frame + HEADER <= inputEnd && byteAt(frame) === type && (int32At(frame + 1) as usize) < inputEnd - frame;
}

/** Whether a number in two's complement is no more than its last eight bytes. */
function fits64Bits(start: usize, end: usize): bool {
  if (end - start < 8) return false;
  const sign: u32 = byteAt(end - 8) > 0x7f ? 0xff : 0;
  for (let at = start; at < end - 8; at++) if (byteAt(at) !== sign) return false;
  return true;
}

/** 0 for a rare value. */
function writeValue(form: i32, detail: i32, start: usize, end: usize, out: usize): usize {
  if (form === STRING) return writeField(out, start, end);
  // A timestamp with an offset may have its era before that.
  if (form === VERBATIM) return detail !== 0 && load<u16>(end - 5) === 0x4342 ? 0 : copyOver(out, start, end);
  if (form === BOOLEAN) {
    const truth = byteAt(start) === (detail as u32);
    store<u64>(out, truth ? 0x65757274 : 0x65736c6166);
    return out + (truth ? 4 : 5);
  }
  if (!fits64Bits(start, end)) return 0;
  const number = bswap(load<i64>(end - 8));
  if (form === INTEGER) return writeDecimal(out, number, detail);
  if (form === DOUBLE) {
    const value = reinterpret<f64>(number);
    return abs(value) >= 1e-4 && abs(value) < 1e15 ? writeDouble(out, value) : 0;
  }
  if (form === DATE)
    return number - detail >= FIRST_DAY && number - detail <= LAST_DAY ? writeDate(out, number - detail) : 0;
  if (form !== TIMESTAMP || number < FIRST_DAY * DAY_MICROS || number >= (LAST_DAY + 1) * DAY_MICROS) return 0;
  const after = writeTimestamp(out, number);
  store<u32>(after, 0x30302b);
  return detail !== 0 ? after + 3 : after;
}

/**
 * Takes whole frames until `enough` is written. `result` gets the bytes consumed and the bytes written. Gives the number
 * of rows, or -1 for one that does not match its description.
 */
export function decodeRows(
  input: usize,
  length: usize,
  columns: usize,
  width: i32,
  output: usize,
  enough: usize,
  result: usize,
): i32 {
  const inputEnd = input + length;
  let frame = input;
  let out = output;
  let rows = 0;
  while (isWholeFrame(DATA_ROW, frame, inputEnd) && out - output < enough) {
    const end = frame + 1 + int32At(frame + 1);
    let at = frame + HEADER + 2;
    for (let column = 0; column < width; column++) {
      const size = int32At(at);
      at += 4;
      if (at > end || size > ((end - at) as i32)) return -1;
      if (size >= 0) {
        const after = writeValue(
          load<i32>(columns + (column << 3)),
          load<i32>(columns + (column << 3), 4),
          at,
          at + size,
          out,
        );
        out = after !== 0 ? after : writeRare(column, at, at + size, out);
        at += size;
      }
      store<u8>(out++, column + 1 === width ? LF : COMMA);
    }
    if (at !== end) return -1;
    frame = end;
    rows++;
  }
  store<u32>(result, frame - input);
  store<u32>(result, out - output, 4);
  return rows;
}

const COPY_DATA: u32 = 0x64;

/** Joins the bodies of the whole CopyData frames at the start of the input, and gives their number. `result` is as above. */
export function joinBodies(input: usize, length: usize, output: usize, result: usize): i32 {
  const inputEnd = input + length;
  let frame = input;
  let out = output;
  let count = 0;
  while (isWholeFrame(COPY_DATA, frame, inputEnd) && int32At(frame + 1) >= 4) {
    const end = frame + 1 + int32At(frame + 1);
    out = copyOver(out, frame + HEADER, end);
    frame = end;
    count++;
  }
  store<u32>(result, frame - input);
  store<u32>(result, out - output, 4);
  return count;
}
