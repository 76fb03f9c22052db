// Deflate (RFC 1951) for rows, at several times zlib's speed. Rows are mostly digits, for which short matches cost more
// than they save, so the gain is in cheap literals: no code has more than 14 bits, and four go out in one store.
import { buildCodes, setWord, word } from './huffman';
import { END_OF_BLOCK, FIRST_DISTANCE, FIRST_EXTRA, findMatches, TABLE_BYTES } from './matches';

/** The most that a stored block holds. */
const BLOCK_BYTES: usize = 0xffff;
/** So much shows what kind of text this is. */
const TRIAL_BYTES: usize = 1 << 14;
const LONGEST_CODE: u32 = 14;
const DISTANCES: u32 = 30;
const ALL_SYMBOLS: u32 = FIRST_EXTRA + (1 << 14);
/** The room holds the table of matches, the codes, and then the symbols. */
const SYMBOLS_AT: usize = TABLE_BYTES + 4 * ALL_SYMBOLS;
/** After so many stretches that did not suit the codes before them, each gets its own. */
const MOST_MISFITS = 3;
const LENGTHS_ORDER = memory.data<u8>([16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15]);
const LENGTH_COUNTS = memory.data(4 * 19);
const LENGTH_CODES = memory.data(4 * 19);
const COUNTS = memory.data(4 * 4 * 336);
const LENGTHS = memory.data(320);

let out: usize = 0;
let held: u64 = 0;
let heldBits: u32 = 0;

function send(bits: u32, count: u32): void {
  held |= (bits as u64) << heldBits;
  store<u64>(out, held);
  heldBits += count;
  out += heldBits >> 3;
  held >>= heldBits & ~7;
  heldBits &= 7;
}

function sendStored(start: usize, length: u32): void {
  send(0, 3);
  send(0, (8 - heldBits) & 7);
  send(length | (~length << 16), 32);
  memory.copy(out, start, length);
  out += length;
}

/** Four tables, since adding to one count twice in a row makes the processor wait. Extra bits go uncounted. */
function countSymbols(symbols: usize, end: usize): void {
  memory.fill(COUNTS, 0, 4 * 4 * 336);
  for (let at = symbols; at < end; at += 8) {
    const four = i64x2.extract_lane(
      i16x8.shl(i16x8.min_u(v128.load64_zero(at), i16x8.splat(FIRST_EXTRA as i16)), 2),
      0,
    );
    const a = (four & 0xffff) as usize;
    const b = ((four >> 16) & 0xffff) as usize;
    const c = ((four >> 32) & 0xffff) as usize;
    const d = (four >>> 48) as usize;
    store<u32>(a, load<u32>(a, COUNTS) + 1, COUNTS);
    store<u32>(b, load<u32>(b, COUNTS + 1344) + 1, COUNTS + 1344);
    store<u32>(c, load<u32>(c, COUNTS + 2688) + 1, COUNTS + 2688);
    store<u32>(d, load<u32>(d, COUNTS + 4032) + 1, COUNTS + 4032);
  }
  for (let symbol: u32 = 0; symbol < FIRST_EXTRA; symbol++)
    setWord(
      COUNTS,
      symbol,
      word(COUNTS, symbol) + word(COUNTS, symbol + 336) + word(COUNTS, symbol + 672) + word(COUNTS, symbol + 1008),
    );
}

/** The lengths of both codes, with their runs of zeros shortened. Called first to count its own symbols. */
function sendLengths(total: u32, counting: bool): void {
  for (let at: u32 = 0; at < total; ) {
    let zeros: u32 = 0;
    while (at + zeros < total && zeros < 138 && load<u8>(LENGTHS + at + zeros) === 0) zeros++;
    const symbol: u32 = zeros > 10 ? 18 : zeros > 2 ? 17 : load<u8>(LENGTHS + at);
    if (counting) {
      setWord(LENGTH_COUNTS, symbol, word(LENGTH_COUNTS, symbol) + 1);
    } else {
      send(word(LENGTH_CODES, symbol) >> 8, word(LENGTH_CODES, symbol) & 0xff);
      if (zeros > 2) send(zeros > 10 ? zeros - 11 : zeros - 3, zeros > 10 ? 7 : 3);
    }
    at += zeros > 2 ? zeros : 1;
  }
}

function sendHeader(codes: usize): void {
  for (let at: u32 = 0; at < 286 + DISTANCES; at++) store<u8>(LENGTHS + at, word(codes, at < 286 ? at : at + 2));
  memory.fill(LENGTH_COUNTS, 0, 4 * 19);
  sendLengths(286 + DISTANCES, true);
  buildCodes(LENGTH_COUNTS, 19, 7, LENGTH_CODES);
  send(4 | ((286 - 257) << 3) | ((DISTANCES - 1) << 8) | ((19 - 4) << 13), 17);
  for (let at = 0; at < 19; at++) send(word(LENGTH_CODES, load<u8>(LENGTHS_ORDER + at)) & 0xff, 3);
  sendLengths(286 + DISTANCES, false);
}

function sendSymbols(symbols: usize, end: usize, codes: usize): void {
  let next = out;
  let bits = held;
  let count = heldBits as u64;
  for (let at = symbols; at < end; at += 8) {
    const a = word(codes, load<u16>(at)) as u64;
    const b = word(codes, load<u16>(at, 2)) as u64;
    const c = word(codes, load<u16>(at, 4)) as u64;
    const d = word(codes, load<u16>(at, 6)) as u64;
    // A shift takes only the low bits of its count, which are the code's length.
    bits |= ((a >> 8) | ((b >> 8) << a) | (((c >> 8) | ((d >> 8) << c)) << (a + b))) << count;
    count += (a + b + c + d) & 0xff;
    store<u64>(next, bits);
    next += (count >> 3) as usize;
    bits >>= count & 56;
    count &= 7;
  }
  out = next;
  held = bits;
  heldBits = count as u32;
}

/** Gives where the symbols for those bytes end. */
function findSymbols(input: usize, start: usize, end: usize, hasty: bool, room: usize): usize {
  if (start === input) memory.fill(room, 0, TABLE_BYTES);
  const last = findMatches(input, start, end, hasty ? 6 : 5, hasty ? 4 : 1, room, room + SYMBOLS_AT);
  // No bits at all until the four are full.
  store<u64>(last, ((FIRST_EXTRA + 1) as u64) * 0x1000100010001);
  return last;
}

/** Gives about how many bits the symbols will take. Codes that are `lasting` also serve symbols that have not come yet. */
function makeCodes(room: usize, last: usize, lasting: bool): u32 {
  const codes = room + TABLE_BYTES;
  countSymbols(room + SYMBOLS_AT, last);
  setWord(COUNTS, END_OF_BLOCK, 1);
  for (let symbol: u32 = 0; lasting && symbol < FIRST_EXTRA; symbol++)
    setWord(COUNTS, symbol, max(word(COUNTS, symbol), 1));
  let bits = buildCodes(COUNTS, 286, LONGEST_CODE, codes);
  bits += buildCodes(COUNTS + 4 * FIRST_DISTANCE, DISTANCES, LONGEST_CODE, codes + 4 * FIRST_DISTANCE);
  for (let code: u32 = 4; code < DISTANCES; code++) bits += word(COUNTS, FIRST_DISTANCE + code) * ((code >> 1) - 1);
  return bits;
}

function trialBits(input: usize, hasty: bool, room: usize): u32 {
  return makeCodes(room, findSymbols(input, input, input + TRIAL_BYTES, hasty, room), false);
}

/** Takes the symbols back unless they come to about the `expected` bytes, as they do while the text stays of one kind. */
function continueBlock(room: usize, last: usize, expected: usize, size: usize): bool {
  const start = out;
  const bits = held;
  const count = heldBits;
  sendSymbols(room + SYMBOLS_AT, last, room + TABLE_BYTES);
  if (out - start <= min(expected + (expected >> 5), size) && out - start >= expected - (expected >> 4)) return true;
  out = start;
  held = bits;
  heldBits = count;
  return false;
}

function endBlock(codes: usize): void {
  send(word(codes, END_OF_BLOCK) >> 8, word(codes, END_OF_BLOCK) & 0xff);
}

export function roomBytes(): usize {
  return SYMBOLS_AT + 2 * BLOCK_BYTES + 64;
}

/** Gives the length of what it wrote, which ends on a byte boundary, and has no last block. */
export function deflate(input: usize, length: usize, room: usize, output: usize): usize {
  const codes = room + TABLE_BYTES;
  for (let extra: u32 = 1; extra < 1 << 14; extra++) {
    const bits = 31 - clz(extra);
    setWord(codes, FIRST_EXTRA + extra, ((extra - (1 << bits)) << 8) | bits);
  }
  out = output;
  held = 0;
  heldBits = 0;
  // Among digits, to look at every fourth position loses little. Among words it loses a tenth.
  const hasty = length > 4 * TRIAL_BYTES && 100 * trialBits(input, true, room) < 110 * trialBits(input, false, room);
  // Rows go on as they began, so one stretch's codes serve the next ones, whose symbols then need no counting.
  let isOpen = false;
  let misfits = 0;
  let usualBytes: usize = 0;
  for (let start = input; start < input + length; start += BLOCK_BYTES) {
    const size = min(BLOCK_BYTES, input + length - start);
    const last = findSymbols(input, start, start + size, hasty, room);
    if (isOpen) {
      if (continueBlock(room, last, (((usualBytes as u64) * size) / BLOCK_BYTES) as usize, size)) continue;
      endBlock(codes);
      misfits++;
    }
    isOpen = misfits < MOST_MISFITS && input + length - start > 2 * BLOCK_BYTES;
    if ((makeCodes(room, last, isOpen) >> 3) + 64 >= size) {
      sendStored(start, size as u32);
      isOpen = false;
      continue;
    }
    sendHeader(codes);
    const before = out;
    sendSymbols(room + SYMBOLS_AT, last, codes);
    usualBytes = out - before;
    if (!isOpen) endBlock(codes);
  }
  if (isOpen) endBlock(codes);
  sendStored(input, 0);
  return out - output;
}
