import { readFileSync } from 'node:fs';
import { quoteText } from './quoting.js';

/** Reads a statement from the package's `sql/` folder, and fills each `{name}` with a string literal. */
export function sqlFile(path: string, values: Record<string, string> = {}, quote = quoteText): string {
  return readFileSync(new URL(`../../sql/${path}`, import.meta.url), 'utf8')
    .replace(/^\s*--.*\n/gm, '')
    .replace(/\{(\w+)\}/g, (_, name: string) => quote(values[name] ?? ''))
    .trim();
}
