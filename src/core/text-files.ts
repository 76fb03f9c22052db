import { readFileSync } from 'node:fs';
import { messageOf, usageError } from './errors.js';

const MAX_BYTES = 1e6;

/** A job or a query. It reads the same with a byte-order mark and with any system's line ends. */
export function readTextFile(path: string): string {
  try {
    const bytes = readFileSync(path);
    if (bytes.length > MAX_BYTES) throw new Error('it is larger than 1 MB');
    if (bytes.includes(0)) throw new Error('it holds NUL bytes, as UTF-16 does');
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
  } catch (error) {
    throw usageError(`Cannot read ${path}: ${messageOf(error)}`, 'Check the path, and that the file is UTF-8');
  }
}
