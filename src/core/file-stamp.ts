import { statSync } from 'node:fs';

/** Changes whenever the file is written or replaced. Empty where there is no file. */
export function fileStamp(path: string): string {
  const file = statSync(path, { bigint: true, throwIfNoEntry: false });
  return file ? `${file.ino}:${file.size}:${file.mtimeNs}` : '';
}
