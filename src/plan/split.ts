import { findNamed } from '../core/columns.js';
import { usageError } from '../core/errors.js';
import type { Options } from '../core/options.js';
import type { Load, Split, Warned } from '../core/plan.js';
import { requireColumn, unquote } from '../core/selection.js';
import { quoteName } from '../statements/quoting.js';
import type { Selection } from '../statements/selection.js';
import { fragment, isOrdered, splitList, unstableWord } from '../statements/user-sql.js';
import { defaultParallel } from './parallel.js';

export function oneChunk(reason: string): Warned<Split> {
  return { kind: 'none', by: [], reason, chunks: [{ index: 0 }], warnings: [] };
}

interface Key {
  shown: string;
  sql: string;
}

function splitKeys(items: string[], { columns }: Selection): Key[] {
  return items
    .flatMap((item) => (findNamed(columns, item) ? [item] : splitList(item)))
    .map((item) => {
      if (findNamed(columns, item) || /^(\w*|"([^"]|"")*")$/.test(item)) {
        const { name } = findNamed(columns, item) ?? requireColumn(columns, unquote(item), '--split-by');
        return { shown: name, sql: quoteName(name) };
      }
      const word = unstableWord(item);
      if (word) throw usageError(`--split-by uses ${word}, so a row could fall into two chunks or none`);
      return { shown: item, sql: `(${fragment(item, '--split-by')})` };
    });
}

export function planSplit(selection: Selection, load: Load, options: Options): Warned<Split> {
  if (options.split === 'none') return oneChunk('--split none was given');
  if (!options.splitBy) {
    if (options.split === 'auto' && !options.chunks) return oneChunk(load.oneStream ?? 'no --split-by was given');
    throw usageError('Hash chunks need a key', 'Name one or more columns with --split-by');
  }
  const keys = splitKeys(options.splitBy, selection);
  if (load.ordered && selection.query && isOrdered(selection.query)) {
    return { ...oneChunk("chunks would break the query's order"), warnings: ['The ordered query is not split.'] };
  }
  const count = options.chunks ?? options.parallel ?? defaultParallel();
  const bucket = selection.dialect.hashBucket(
    keys.map(({ sql }) => sql),
    count,
  );
  const word = unstableWord(`${selection.query ?? ''}\n${selection.where ?? ''}`);
  const warnings = [];
  if (word && count > 1) {
    warnings.push(
      `The query uses ${word.toUpperCase()} and runs once for each chunk: unless it gives the same rows every time, ` +
        'rows are lost or doubled. Use --split none to be sure.',
    );
  }
  if (load.oneStream && count > 1) warnings.push(`One chunk would serve better: ${load.oneStream}.`);
  return {
    kind: 'hash',
    by: keys.map(({ shown }) => shown),
    reason: '--split-by was given',
    chunks: Array.from({ length: count }, (_, index) => ({ index, predicate: `${bucket} = ${index}` })),
    warnings,
  };
}
