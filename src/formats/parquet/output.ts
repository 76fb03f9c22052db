import { createWriteStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { readParquet } from '../../connectors/duckdb/file-view.js';
import { lineExpression } from '../../connectors/duckdb/lines.js';
import { streamLines } from '../../connectors/duckdb/read.js';
import type { DuckSession } from '../../connectors/duckdb/session.js';
import { parseType } from '../../connectors/duckdb/types.js';
import { targetError, usageError } from '../../core/errors.js';
import type { InputFile } from '../../files/input-file.js';
import { checkNames, inferredColumns } from '../../files/staging/output-columns.js';
import { isStorePath } from '../../spi/address.js';
import type { FormatOutput } from '../../spi/format.js';
import { ParquetEncoder } from './encoder.js';
import { FOOTER, readAt, readFooter } from './footer.js';
import { heldOf, storedAs } from './types.js';
import { Workshop } from './workshop.js';

export const parquetOutput: FormatOutput<InputFile> = {
  options: {},

  async columns(incoming, { file }) {
    if (file === '-' && process.stdout.isTTY)
      throw usageError('Parquet cannot be shown on a terminal', 'Name a file, or pipe the output');
    checkNames(incoming.columns, 'Parquet');
    return (await inferredColumns(incoming, true)).map((column) => ({ ...column, type: heldOf(column.type) }));
  },

  encoder: (columns) => new ParquetEncoder(columns),

  async *read(file, columns, _form, signal) {
    const workshop = await Workshop.open(file.shown, 'source');
    let session: DuckSession | undefined;
    try {
      const remote = isStorePath(file.stored.name);
      const path = remote ? workshop.newPath() : resolve(file.stored.name);
      if (remote)
        await pipeline(file.read(signal), createWriteStream(path)).catch((error) => {
          throw file.explain(error);
        });
      const stored = columns.map((column) => ({ ...column, type: parseType(storedAs(column.type)) }));
      session = await workshop.session(signal);
      yield* streamLines(session, `SELECT ${lineExpression(stored)} FROM ${readParquet([path])}`, stored);
    } finally {
      await session?.close();
      await workshop.close();
    }
  },

  async inspect(path, columns, signal) {
    const workshop = await Workshop.open(path, 'target');
    let session: DuckSession | undefined;
    try {
      session = await workshop.session(signal);
      const found = await session.query(`DESCRIBE SELECT * FROM ${readParquet([path])}`);
      for (const [at, { name, type }] of columns.entries()) {
        const [written, wanted] = [found[at]?.slice(0, 2).join(' as '), `${name} as ${storedAs(type)}`];
        if (written !== wanted)
          throw targetError(
            'column_refused',
            `The server wrote ${written}, and not ${wanted}`,
            'Nothing was published: leave --method out',
          );
      }
      return Number((await session.query(`SELECT COUNT(*) FROM ${readParquet([path])}`))[0]?.[0]);
    } finally {
      await session?.close();
      await workshop.close();
    }
  },

  async count(path) {
    const file = await open(path);
    try {
      const { size } = await file.stat();
      if (size < 12 || String(await readAt(file, size - 4, 4)) !== 'PAR1') return 0;
      return (await readFooter(file)).integer(FOOTER.rows) ?? 0;
    } catch (error) {
      if (error instanceof RangeError) return 0;
      throw error;
    } finally {
      await file.close();
    }
  },
};
