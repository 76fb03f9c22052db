// EXPORT TO PARQUET, in which each node writes its own rows.

import type { Column } from '../../core/columns.js';
import { ifDenied, sourceError } from '../../core/errors.js';
import type { SourceDatabase } from '../../database/database.js';
import { quoteName, quoteText } from '../../database/sql/quoting.js';
import type { ServerAddress } from '../../spi/address.js';
import { lendCredentials } from './server-copy.js';
import type { VerticaSession } from './session.js';
import { isLong } from './widths.js';

const MAX_PRECISION = 38;
const ROW_GROUP_MB = 64;
const REMEDY = 'Cast it in --sql, or leave --method out';

/** What the file would do to the column's values, if anything. */
function harmTo({ type }: Column): string | undefined {
  if (type.kind === 'decimal')
    return Number(type.size?.precision) > MAX_PRECISION ? `Parquet holds ${MAX_PRECISION} digits` : undefined;
  if (type.kind === 'timestamptz') return 'the file would not say that its times are in UTC';
  const isKept = ['integer', 'float', 'boolean', 'text', 'binary', 'date', 'timestamp'].includes(type.kind);
  return isKept ? undefined : 'not every Vertica version writes this type in a form that every Parquet reader knows';
}

/** The condition for a value that readers of the file would refuse, or take for another. */
function unreadable({ name, type }: Column): string[] {
  const value = quoteName(name);
  if (type.kind === 'text' && !isLong(type)) return [`NOT ISUTF8(${value})`];
  const isDated = type.kind === 'date' || type.kind === 'timestamp';
  return isDated ? [`${value} < '0001-01-01' OR ${value} >= '10000-01-01'`] : [];
}

export const parquetExport = (address: ServerAddress): SourceDatabase<VerticaSession>['parquet'] => ({
  check(columns) {
    for (const column of columns) {
      const harm = harmTo(column);
      if (harm)
        throw sourceError(
          'column_refused',
          `EXPORT TO PARQUET would change column "${column.name}" (${column.declared}): ${harm}`,
          REMEDY,
        );
    }
  },

  async write(session, query, columns, { folder, bytes }) {
    const [, epoch = '', rows] = /^(AT EPOCH \d+ )?(.*)$/s.exec(query) ?? [];
    const doubtful = columns.filter((column) => unreadable(column).length > 0);
    const counts = doubtful.map((column) => `COUNT(CASE WHEN ${unreadable(column)} THEN 1 END)`).join(', ');
    const [found = []] = counts ? await session.query(`${epoch}SELECT ${counts} FROM (${rows}) AS exported`) : [];
    const bad = doubtful.find((_, at) => found[at] !== '0');
    if (bad) {
      const what = bad.type.kind === 'text' ? 'text that is not UTF-8' : 'values outside the years 1 to 9999';
      throw sourceError(
        'bad_value',
        `Column "${bad.name}" has ${what}`,
        'Leave those rows out with --where, or leave --method out',
      );
    }
    await lendCredentials(session, folder, address);
    const megabytes = Math.max(Math.floor(bytes / 2 ** 20), 1);
    const sizes = `fileSizeMB = ${megabytes}, rowGroupSizeMB = ${Math.min(megabytes, ROW_GROUP_MB)}`;
    return session
      .execute(`EXPORT TO PARQUET (directory = ${quoteText(folder)}, ${sizes}) AS ${query}`)
      .catch(ifDenied('Grant the user WRITE on a storage location that holds the folder, or leave --method out'));
  },
});
