import { posix } from 'node:path';
import { usageError } from '../../core/errors.js';
import { tableNameOf } from '../../files/source/file-names.js';
import { oneChunk } from '../../spi/plan.js';
import type { OfferedFiles } from '../../spi/session.js';
import type { Source } from '../../spi/source.js';

/** Files that the target's server reads by itself. We never see them, so the target says what their columns are. */
export function serverFiles(path: string): Source {
  if (!path.startsWith('s3://') && !posix.isAbsolute(path))
    throw usageError(
      'Under --method server the cluster reads the files, so the path cannot be relative',
      "Give the absolute path on the cluster's nodes, or use s3://",
    );
  const offer: OfferedFiles = { kind: 'files', path };
  const table = /[*?[]/.test(posix.basename(path)) ? undefined : { name: tableNameOf(path) };
  const split = oneChunk('the server shares the files out among its nodes');
  const snapshot = { kind: 'statement', reason: 'the files must not change while the server reads them' } as const;
  return {
    describe: async () => ({ table, columns: [], volume: {}, offer, ofFiles: true, measure: async () => [] }),
    split: async () => ({ split, snapshot, parallel: 1, warnings: [] }),
    offer: async () => offer,
    read() {
      throw new Error('Only the server can read these files');
    },
    async join() {},
    async close() {},
  };
}
