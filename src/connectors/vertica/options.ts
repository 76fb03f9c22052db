import { splitAtCommas } from '../../core/column-names.js';
import { usageError } from '../../core/errors.js';
import type { TableOptions } from '../../database/options.js';
import type { Mode } from '../../spi/mode.js';
import { noEffect, type Parsed, under } from '../../spi/option.js';
import { listOption, oneOf, textOption, toggle } from '../../spi/option-kinds.js';
import { isServerSide, seesRows } from '../../spi/options.js';

const NEED_COLUMNS = ['columns', 'rename', 'onNewColumn', 'cursor', 'verify', 'unknownMember', 'fillNulls', 'rawTable'];

/** They bear only on a table that is being created. */
const designOptions = {
  orderBy: listOption('<list>', 'the columns by which a new table is sorted (default: its key)'),
  segmentBy: listOption(
    '<list>',
    'the columns by which a new table is spread over the nodes, or none (default: its key)',
  ),
  partitionBy: textOption('<expression>', "a new table's partition expression, with its GROUP BY if it has one"),
};

export const verticaOptions = under('Vertica:', {
  flex: toggle('load JSON or JSON Lines into a flex table, and build its view', {
    excludes: [...NEED_COLUMNS, 'header', 'null', 'emptyRows'],
    check({ mode, method }) {
      const { name, whole, appends } = mode as Mode;
      if (!whole && !appends)
        throw usageError(`A flex table has no key or slice for --mode ${name}`, 'Use --mode append or replace');
      if (method === 'insert') throw usageError('Only COPY can fill a flex table', 'Leave --method out');
    },
  }),
  publish: oneOf(
    ['auto', 'dml', 'partitions', 'rename'],
    'how staged rows get into a table that exists: auto, dml, partitions or rename (default: auto)',
    {
      check({ publish, mode }) {
        const { name, shortcut, replaces } = mode as Mode;
        if (publish === 'rename' && replaces !== 'all')
          throw noEffect('--publish rename', `with --mode ${name}`, 'Use --mode replace');
        if (publish === 'partitions' && shortcut !== 'storage')
          throw noEffect('--publish partitions', `with --mode ${name}`, 'Use --mode append, replace or replace-slice');
      },
    },
  ),
  ...designOptions,
  with: listOption('<list>', "from Vertica, also copy the views or grants of a pattern's tables, as views,grants", {
    tuning: true,
    idle: ({ table }) => !table && 'without a pattern in --table',
    check({ with: items }) {
      const unknown = (items as string[]).flatMap(splitAtCommas).find((item) => !/^(views|grants)$/.test(item.trim()));
      if (unknown !== undefined) throw usageError('--with must be views, grants or both');
    },
  }),
  wireGzip: toggle('send COPY data as gzip, for a slow link', { tuning: true, idle: seesRows }),
  peerAddress: textOption(
    '<host:port>',
    'the address by which one cluster reaches the other (default: the one that you use)',
    {
      tuning: true,
      idle: (options) => !isServerSide(options) && 'without --method server or server-pull',
    },
  ),
});

/** With those of CSV that the server's own parser takes. */
export type VerticaOptions = TableOptions &
  Parsed<typeof verticaOptions> & { header?: boolean; null?: string; emptyRows?: string };
