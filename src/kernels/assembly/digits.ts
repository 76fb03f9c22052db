// Numbers, dates and times as canonical text. Each function gives the position after what it wrote, and may
// spoil 32 bytes beyond that.
import { COLON, MINUS, POINT, SPACE, ZERO } from './bytes';
import { decimalsOfShortest, shortestDigits } from './doubles';

/** Counted from 2000-01-01: the years 1 to 9999. */
export const FIRST_DAY: i64 = -730_119;
export const LAST_DAY: i64 = 2_921_939;
export const DAY_MICROS: i64 = 86_400_000_000;

const ZEROS: u64 = (ZERO as u64) * 0x01010101 * 0x100000001;

/** Splits four numbers below 100, each in 16 bits, into their digits. */
function tensAndOnes(pairs: u64): u64 {
  const tens = ((pairs * 103) >> 10) & 0x000f000f000f000f;
  return tens + ((pairs - 10 * tens) << 8);
}

/** The digits of a number below 10^8, one in each byte, with the first in the lowest. */
function eightDigits(value: u32): u64 {
  const halves = ((value / 10_000) as u64) | (((value % 10_000) as u64) << 32);
  const hundreds = ((halves * 10_486) >> 20) & 0x7f0000007f;
  return tensAndOnes(hundreds + ((halves - 100 * hundreds) << 16));
}

/** Leaves out the leading zeros. */
function writeLeading(out: usize, value: u32): usize {
  const digits = eightDigits(value);
  const zeros = ctz(digits | ((1 as u64) << 56)) & 56;
  store<u64>(out, (digits | ZEROS) >> zeros);
  return out + 8 - ((zeros >> 3) as usize);
}

function writeWhole(out: usize, value: u64): usize {
  if (value < 100_000_000) return writeLeading(out, value as u32);
  const upper = value / 100_000_000;
  let next = writeLeading(out, (upper < 100_000_000 ? upper : upper / 100_000_000) as u32);
  if (upper >= 100_000_000) {
    store<u64>(next, eightDigits((upper % 100_000_000) as u32) | ZEROS);
    next += 8;
  }
  store<u64>(next, eightDigits((value - upper * 100_000_000) as u32) | ZEROS);
  return next + 8;
}

/** The last `scale` digits move aside for the point, which is cheaper than to divide. */
function writeUnsigned(out: usize, digits: u64, scale: u32): usize {
  const end = writeWhole(out, digits);
  if (scale === 0) return end;
  const isSmall = end - out <= scale;
  const from = isSmall ? out : end - scale;
  const point = isSmall ? out + 1 : from;
  const first = v128.load(from);
  const second = v128.load(from, 16);
  if (isSmall) for (let at = out; at <= point + scale; at += 8) store<u64>(at, ZEROS);
  store<u8>(point, POINT);
  v128.store(point + 1 + scale - (end - from), first);
  v128.store(point + 1 + scale - (end - from), second, 16);
  return point + 1 + scale;
}

export function writeDecimal(out: usize, unscaled: i64, scale: u32): usize {
  store<u8>(out, MINUS);
  return writeUnsigned(unscaled < 0 ? out + 1 : out, abs(unscaled) as u64, scale);
}

/** For a size from 0.0001 up to 10^15. */
export function writeDouble(out: usize, value: f64): usize {
  const digits = shortestDigits(abs(value));
  store<u8>(out, MINUS);
  return writeUnsigned(value < 0 ? out + 1 : out, digits, decimalsOfShortest);
}

export function writeDate(out: usize, days: i64): usize {
  // Years that start on 1 March end with their leap day, and repeat every 400.
  const sinceMarch = (days + 730_425) as u32;
  const inCycle = sinceMarch % 146_097;
  const yearInCycle = (inCycle - inCycle / 1460 + inCycle / 36_524 - inCycle / 146_096) / 365;
  const inYear = inCycle - (365 * yearInCycle + yearInCycle / 4 - yearInCycle / 100);
  const month = (5 * inYear + 2) / 153;
  const year = (sinceMarch / 146_097) * 400 + yearInCycle + (month >= 10 ? 1 : 0);
  const monthAndDay = (month >= 10 ? month - 9 : month + 3) | ((inYear - (153 * month + 2) / 5 + 1) << 16);
  const digits = tensAndOnes((((year / 100) | ((year % 100) << 16)) as u64) | ((monthAndDay as u64) << 32)) | ZEROS;
  store<u32>(out, digits);
  store<u32>(out, MINUS | ((((digits >> 32) as u32) & 0xffff) << 8) | (MINUS << 24), 4);
  store<u16>(out, digits >> 48, 8);
  return out + 10;
}

/** For microseconds since 2000-01-01. */
export function writeTimestamp(out: usize, micros: i64): usize {
  const sinceFirst = (micros - FIRST_DAY * DAY_MICROS) as u64;
  const allSeconds = sinceFirst / 1_000_000;
  const days = allSeconds / 86_400;
  const seconds = (allSeconds - days * 86_400) as u32;
  store<u8>(writeDate(out, (days as i64) + FIRST_DAY), SPACE);
  const clock =
    tensAndOnes((((seconds / 3600) | (((seconds / 60) % 60) << 16)) as u64) | (((seconds % 60) as u64) << 32)) | ZEROS;
  store<u32>(out, ((clock as u32) & 0xffff) | (COLON << 16), 11);
  store<u32>(out, ((clock as u32) >> 16) | (COLON << 16), 14);
  store<u32>(out, (((clock >> 32) as u32) & 0xffff) | (POINT << 16), 17);
  const fraction = eightDigits((sinceFirst - allSeconds * 1_000_000) as u32) >> 16;
  store<u64>(out, fraction | ZEROS, 20);
  return fraction === 0 ? out + 19 : out + 28 - ((clz(fraction) >> 3) as usize);
}
