// HMAC-SHA-256 (RFC 2104, FIPS 180-4) of short values, for each of which a call into OpenSSL costs more than the hash.
import { byteAt, copyOver, QUOTE, ZERO } from './bytes';

// What is done to a column.
const KEPT = 0;
const UNLESS_HASHED = 2;

// The caller gives the key's block, the first state and the round constants, one after the other.
const FIRST_STATE = 64;
const ROUNDS = 96;

const SCHEDULE = memory.data(256, 16);
const INNER = memory.data(32, 16);
const OUTER = memory.data(32, 16);
const STATE = memory.data(32, 16);
const BLOCK = memory.data(64, 16);

function compress(state: usize, block: usize, rounds: usize): void {
  for (let at: usize = 0; at < 64; at += 4) store<u32>(SCHEDULE + at, bswap<u32>(load<u32>(block + at)));
  for (let at = SCHEDULE; at < SCHEDULE + 192; at += 4) {
    const early = load<u32>(at, 4);
    const late = load<u32>(at, 56);
    const mixed = (rotr(early, 7) ^ rotr(early, 18) ^ (early >> 3)) + (rotr(late, 17) ^ rotr(late, 19) ^ (late >> 10));
    store<u32>(at, load<u32>(at) + load<u32>(at, 36) + mixed, 64);
  }
  let a = load<u32>(state);
  let b = load<u32>(state, 4);
  let c = load<u32>(state, 8);
  let d = load<u32>(state, 12);
  let e = load<u32>(state, 16);
  let f = load<u32>(state, 20);
  let g = load<u32>(state, 24);
  let h = load<u32>(state, 28);
  for (let at: usize = 0; at < 256; at += 4) {
    const given = h + load<u32>(rounds + at) + load<u32>(SCHEDULE + at);
    const first = given + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + (g ^ (e & (f ^ g)));
    const second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) | (c & (a | b)));
    h = g;
    g = f;
    f = e;
    e = d + first;
    d = c;
    c = b;
    b = a;
    a = first + second;
  }
  v128.store(state, i32x4.add(v128.load(state), i32x4(a, b, c, d)));
  v128.store(state, i32x4.add(v128.load(state, 16), i32x4(e, f, g, h)), 16);
}

/** The state after the key's block, with each of its bytes flipped by the pad. */
function begin(state: usize, given: usize, pad: u32): void {
  for (let at: usize = 0; at < 64; at++) store<u8>(BLOCK + at, byteAt(given + at) ^ pad);
  copyOver(state, given + FIRST_STATE, given + ROUNDS);
  compress(state, BLOCK, given + ROUNDS);
}

/** Hashes a message that follows the key's block, and leaves the digest in its place. It needs 128 bytes of room after it. */
function finish(begun: usize, start: usize, end: usize, rounds: usize): void {
  const padded = start + ((end - start + 72) & ~63);
  for (let at = end; at < padded; at += 16) v128.store(at, i8x16.splat(0));
  store<u8>(end, 0x80);
  store<u64>(padded - 8, bswap<u64>(((end - start + 64) as u64) << 3));
  copyOver(STATE, begun, begun + 32);
  for (let block = start; block < padded; block += 64) compress(STATE, block, rounds);
  for (let at: usize = 0; at < 32; at += 4) store<u32>(start + at, bswap<u32>(load<u32>(STATE + at)));
}

function copyValue(out: usize, start: usize, end: usize): usize {
  if (byteAt(start) !== QUOTE) return copyOver(out, start, end);
  let next = out;
  for (let at = start + 1; at < end - 1; at++) {
    store<u8>(next++, byteAt(at));
    if (byteAt(at) === QUOTE) at++;
  }
  return next;
}

/** Spells the digest where it lies, and so from its end. */
function spell(digest: usize): void {
  for (let digit = 63; digit >= 0; digit--) {
    const value = (byteAt(digest + (digit >> 1)) >> (digit & 1 ? 0 : 4)) & 15;
    store<u8>(digest + digit, value + ZERO + (((9 - value) >> 8) & 39));
  }
}

function isHash(start: usize, end: usize): bool {
  if (end - start !== 64) return false;
  for (let at = start; at < end; at++) if (byteAt(at) - ZERO > 9 && byteAt(at) - 0x61 > 5) return false;
  return true;
}

/** Copies the records, with the hash in hex in place of each value of the chosen columns. Gives their length. */
export function hmacFields(
  input: usize,
  ends: usize,
  count: i32,
  columns: usize,
  width: i32,
  given: usize,
  output: usize,
): usize {
  begin(INNER, given, 0x36);
  begin(OUTER, given, 0x5c);
  let out = output;
  let copied = input;
  let start = input;
  for (let field = 0, column = 0; field < count; field++) {
    const end = input + load<u32>(ends + (field << 2));
    const kind = byteAt(columns + column);
    if (kind !== KEPT && start !== end && !(kind === UNLESS_HASHED && isHash(start, end))) {
      out = copyOver(out, copied, start);
      finish(INNER, out, copyValue(out, start, end), given + ROUNDS);
      finish(OUTER, out, out + 32, given + ROUNDS);
      spell(out);
      out += 64;
      copied = end;
    }
    start = end + 1;
    column = column + 1 === width ? 0 : column + 1;
  }
  return copyOver(out, copied, start) - output;
}
