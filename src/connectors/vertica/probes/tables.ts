import { findTable } from '../../../database/catalogue.js';
import { Contradicted, expectRefused, expectSame } from '../../../database/probes/probe.js';
import { columnsOf, createScratch, fill, type Scratch, workPlace } from '../../../database/probes/scratch.js';
import { ALL_SAMPLES, typesOfSamples } from '../../../database/probes/values.js';
import { quoteName, quoteTable } from '../../../database/sql/quoting.js';
import type { Table } from '../../../database/table.js';
import { PAIR, type VerticaBench, type VerticaProbe } from './bench.js';

/** A table of `PAIR`'s columns, with whatever its definition adds to them. */
export async function createKeyed(bench: VerticaBench, definition: string): Promise<Scratch> {
  const table = bench.reserve(await workPlace(bench));
  await bench.define(`CREATE TABLE ${quoteTable(table)} ${definition}`);
  return { table, sql: quoteTable(table), columns: columnsOf(bench, PAIR) };
}

export const enforcedKey = ({ database }: VerticaBench) =>
  `(id INT NOT NULL, word VARCHAR(10), PRIMARY KEY (id)${database.dialect.enforcedKey})`;

export async function described(bench: VerticaBench, { table }: Pick<Scratch, 'table'>): Promise<Table> {
  const found = await findTable(bench.database, await bench.session(), table, false);
  if (!found) throw new Contradicted('The catalogue does not list a table that was just made');
  return found;
}

export const tableProbes: VerticaProbe[] = [
  {
    id: 'catalogue',
    title: "The catalogue and a query's description give each column's type",
    consequence: 'Columns are refused, or their values are checked against the wrong type',
    async run(bench) {
      const scratch = await createScratch(bench, { ...typesOfSamples(bench, ALL_SAMPLES), id: 'int NOT NULL' });
      const { columns } = await described(bench, scratch);
      const results = await bench.database.describeQuery(await bench.session(), `SELECT * FROM ${scratch.sql}`);
      for (const [at, { name, declared, type, nullable }] of scratch.columns.entries()) {
        const [listed, result] = [columns[at], results[at]];
        expectSame(
          `The catalogue's ${declared}`,
          [listed?.name, listed?.type, listed?.nullable],
          [name, type, nullable],
        );
        expectSame(`A result's ${declared}`, result?.type, type);
      }
    },
  },
  {
    id: 'storage',
    title: "The catalogue gives a table's sort column and primary key",
    consequence: 'A copy from this server fails as it plans, or splits by a poor key',
    async run(bench) {
      const scratch = await createKeyed(bench, '(id INT NOT NULL, word VARCHAR(10), PRIMARY KEY (id)) ORDER BY word');
      await fill(bench, scratch, [['1', 'a']]);
      const storage = await bench.database.storage(await bench.session(), await described(bench, scratch));
      expectSame('The sort column', storage.pruning.includes('word'), true);
      expectSame('The key', storage.hashKey, ['id']);
      expectSame('Why no epoch covers it', storage.unpinnable, undefined);
    },
  },
  {
    id: 'enforced-keys',
    title: 'An enabled primary key refuses a repeat',
    consequence: 'Two attempts at a chunk, or two runs, could both commit, and double rows',
    async run(bench) {
      const scratch = await createKeyed(bench, enforcedKey(bench));
      await fill(bench, scratch, [['1', 'a']]);
      const other = await bench.connect();
      await expectRefused('A repeated key', other.execute(`INSERT INTO ${scratch.sql} VALUES (1, 'b')`));
    },
  },
  {
    id: 'update-keys',
    title: 'UPDATE may set a column of a primary or foreign key',
    consequence: 'A merge or update fails where such a column is loaded and is not in --key',
    optional: true,
    async run(bench) {
      const parent = await createKeyed(bench, '(id INT NOT NULL, word VARCHAR(10), PRIMARY KEY (id))');
      const child = await createKeyed(bench, `(id INT REFERENCES ${parent.sql} (id), word VARCHAR(10))`);
      for (const scratch of [parent, child]) {
        await fill(bench, scratch, [['1', 'a']]);
        expectSame('Rows updated', await bench.value(`UPDATE ${scratch.sql} SET id = 1`), '1');
        await bench.query('COMMIT');
      }
    },
  },
  {
    id: 'rename',
    title: 'A renamed table keeps its id and its rows',
    consequence: 'After a new table is published, its cursor is lost and a resume cannot tell that it was published',
    async run(bench) {
      const scratch = await createScratch(bench, PAIR);
      await fill(bench, scratch, [['1', 'a']]);
      const session = await bench.session();
      const id = await bench.database.tableId(session, scratch.table);
      if (!id) throw new Contradicted('The catalogue gives the table no id');
      const renamed = bench.reserve(scratch.table);
      await bench.define(`ALTER TABLE ${scratch.sql} RENAME TO ${quoteName(renamed.name)}`);
      expectSame('The id', await bench.database.tableId(session, renamed), id);
      expectSame('Rows kept', await bench.value(`SELECT COUNT(*) FROM ${quoteTable(renamed)}`), '1');
    },
  },
];
