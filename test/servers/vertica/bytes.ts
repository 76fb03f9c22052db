/**
 * Vertica measures, cuts and compares text by bytes, and stores invalid UTF-8 without complaint. So every string
 * inside the simulator (SQL, names, values, messages) is a byte string: one character for each byte.
 */
export const toBytes = (text: string) => Buffer.from(text, 'utf8').toString('latin1');
export const fromBytes = (bytes: string) => Buffer.from(bytes, 'latin1').toString('utf8');

/** Identifiers ignore the case of ASCII letters only. */
export const fold = (name: string) => name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
export const sameName = (a: string, b: string) => a.length === b.length && fold(a) === fold(b);

/** Cuts to `width` bytes without splitting a UTF-8 character. */
export function cutText(bytes: string, width: number): string {
  let end = width;
  while (end > 0 && end > width - 3 && (bytes.charCodeAt(end) & 0xc0) === 0x80) end--;
  return bytes.slice(0, end);
}

/** `String#trim` would also take byte 0xA0, which ends many UTF-8 characters. */
export function trimEnd(bytes: string, padding = ' '): string {
  let end = bytes.length;
  while (end > 0 && bytes[end - 1] === padding) end--;
  return bytes.slice(0, end);
}
