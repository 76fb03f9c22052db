import { daysIn } from '../csv/scalars.js';

const [SPACE, PLUS, MINUS, POINT, ZERO, COLON] = [0x20, 0x2b, 0x2d, 0x2e, 0x30, 0x3a];

/** Far above any limit where the bytes are not two digits. */
function twoDigits(bytes: Buffer, at: number): number {
  const [tens, ones] = [(bytes[at] as number) - ZERO, (bytes[at + 1] as number) - ZERO];
  return tens >= 0 && tens <= 9 && ones >= 0 && ones <= 9 ? tens * 10 + ones : 1e6;
}

/**
 * What the bytes are, if they are a moment that exists, written as we write it, to at most `precision` digits of a
 * second. It makes no string, and so spares most values the slow checks.
 */
export function isoKind(bytes: Buffer, start: number, end: number, precision = 6) {
  if (end - start < 10 || bytes[start + 4] !== MINUS || bytes[start + 7] !== MINUS) return undefined;
  const year = twoDigits(bytes, start) * 100 + twoDigits(bytes, start + 2);
  const day = twoDigits(bytes, start + 8);
  if (year < 1 || year > 9999 || day < 1 || day > daysIn(year, twoDigits(bytes, start + 5))) return undefined;
  if (end - start === 10) return 'date';
  let at = start + 19;
  if (end < at || bytes[start + 10] !== SPACE || bytes[start + 13] !== COLON || bytes[start + 16] !== COLON)
    return undefined;
  if (twoDigits(bytes, start + 11) > 23 || twoDigits(bytes, start + 14) > 59 || twoDigits(bytes, start + 17) > 59)
    return undefined;
  if (at < end && bytes[at] === POINT) {
    const point = at++;
    while (at < end && (bytes[at] as number) >= ZERO && (bytes[at] as number) <= ZERO + 9) at++;
    if (at - point - 1 > precision || at === point + 1 || bytes[at - 1] === ZERO) return undefined;
  }
  if (at === end) return 'timestamp';
  return end - at === 3 && bytes[at] === PLUS && twoDigits(bytes, at + 1) <= 14 ? 'timestamptz' : undefined;
}
