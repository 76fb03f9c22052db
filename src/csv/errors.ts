// What can be wrong with a file's text, and the limits on it.
import { isUtf8 } from 'node:buffer';

export const MAX_RECORD_BYTES = 64e6;
export const MAX_COLUMNS = 1600;

/** A problem with the text at a line. The message continues "FILE, line N: ". */
export class CsvError extends Error {
  constructor(
    readonly line: number,
    problem: string,
    readonly remedy: string,
  ) {
    super(problem);
  }
}

export function recordTooLong(line: number): CsvError {
  return new CsvError(line, 'the record is longer than 64 MB', 'Look for a quote that is never closed');
}

export function tooManyColumns(line: number): CsvError {
  return new CsvError(line, `there are more than ${MAX_COLUMNS} columns`, 'Check --delimiter, or divide the file');
}

/** For text that starts at that line. */
export function checkText(bytes: Buffer, firstLine: number, lineEnd: string): void {
  if (isUtf8(bytes)) return;
  const lines = bytes.toString('latin1').split(lineEnd);
  const line = firstLine + lines.findIndex((text) => !isUtf8(Buffer.from(text, 'latin1')));
  throw new CsvError(line, 'the text is not UTF-8', "Give the file's encoding, such as --encoding windows-1252");
}
