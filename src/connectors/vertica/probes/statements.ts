// The statements of a load for which the vendor's documents give the form, but not the outcome.

import { Readable } from 'node:stream';
import { BulkhaulError, codeOf } from '../../../core/errors.js';
import { Contradicted, expectSame, orError, untestable } from '../../../database/probes/probe.js';
import {
  attemptOf,
  batchOf,
  columnsOf,
  contents,
  createScratch,
  fill,
  planOf,
  workPlace,
} from '../../../database/probes/scratch.js';
import { keyMatch, staged } from '../../../database/sql/keyed.js';
import { quoteTable, quoteText } from '../../../database/sql/quoting.js';
import { mayGrow } from '../../../database/target/columns.js';
import { createTable, dropTable } from '../../../database/target/staging/work-tables.js';
import { setDataType } from '../../../database/target/widening.js';
import { layOut } from '../design/arrangement.js';
import { dialect } from '../dialect.js';
import { insertForm } from '../insert.js';
import { latestEpoch } from '../snapshot.js';
import { widths } from '../widths.js';
import { PAIR, type VerticaBench, type VerticaProbe, versionOf } from './bench.js';
import { createKeyed, described, enforcedKey } from './tables.js';

/** As the receipts and the log are made. */
const createLaidOut = (bench: VerticaBench) =>
  createKeyed(bench, `${enforcedKey(bench)} ${dialect.laidOutBy?.([{ name: 'id' }])}`);

export const statementProbes: VerticaProbe[] = [
  {
    id: 'insert-size',
    title: 'One INSERT takes as many rows as a small load sends',
    consequence: 'Small loads go on by COPY, with a warning',
    optional: true,
    async run(bench) {
      const scratch = await createScratch(bench, { ...PAIR, day: 'date', unset: 'float' });
      const { rows: length } = insertForm(await versionOf(bench));
      const rows = Array.from({ length }, (_, at) => [String(at), at % 2 ? 'a' : null, '2024-01-31', null]);
      const attempt = {
        ...attemptOf(bench.signal),
        warn(message: string) {
          throw new Contradicted(message);
        },
      };
      const [session, plan] = [await bench.session(), planOf(scratch, 'insert')];
      const loaded = await bench.database.load(session, scratch.table, plan, Readable.from([batchOf(rows)]), attempt);
      expectSame('Rows inserted', loaded.rows, length);
    },
  },
  {
    id: 'first-projection',
    title: 'A table that says how it is laid out has its projection at once',
    consequence: 'The first loads into a schema may collide on its new bulkhaul_log, and are retried',
    optional: true,
    async run(bench) {
      const { table } = await createLaidOut(bench);
      const sql = `SELECT COUNT(*) FROM v_catalog.projections WHERE anchor_table_name = ${quoteText(table.name)}`;
      if ((await bench.value(sql)) === '0') throw new Contradicted('It has none');
    },
  },
  {
    id: 'drop-keyed',
    title: 'A work table with an enabled key and rows can be dropped',
    consequence: 'Each load leaves its work tables behind, with a warning',
    async run(bench) {
      const scratch = await createLaidOut(bench);
      await fill(bench, scratch, [['1', 'a']]);
      await bench.define(dropTable(scratch.table, dialect));
    },
  },
  {
    id: 'widen',
    title: 'The strings of a table that we lay out can be widened',
    consequence: 'A load with a longer value than earlier loads had fails: create the table first, with room',
    async run(bench) {
      const types = { word: 'varchar(2)', raw: 'varbinary(2)', essay: 'long varchar(65001)' };
      // With a column to segment by, and without.
      for (const all of [{ ...types, id: 'int' }, types]) {
        const sized = columnsOf(bench, all).map((column) => mayGrow(column, dialect));
        const { columns, form } = layOut({ columns: sized, key: [0], volume: { bytes: 0 }, grows: true, form: {} });
        const table = bench.reserve(await workPlace(bench));
        const scratch = { table, columns, sql: quoteTable(table) };
        await bench.define(createTable(table, columns, { form }));
        const row = ['a', '00', 'b', '1'].slice(0, columns.length);
        await fill(bench, scratch, [row], 'copy-direct');
        const wider = Object.entries(types).map(([name, declared]) => [name, declared.replace(')', '0)')]);
        for (const [name, declared] of wider)
          await bench.define(`ALTER TABLE ${scratch.sql} ALTER COLUMN ${name} SET DATA TYPE ${declared}`);
        const now = (await described(bench, scratch)).columns.map(({ name, declared }) => [name, declared]);
        expectSame('The types', now.slice(0, wider.length), wider);
        expectSame('The table holds', await contents(bench, scratch), [row]);
      }
    },
  },
  {
    id: 'widen-numeric',
    title: 'A NUMERIC takes more digits, up to 18, and keeps its values',
    consequence: 'A load whose number needs a wider column fails, and publishes nothing',
    optional: true,
    async run(bench) {
      const columns = columnsOf(bench, { id: 'int', amount: 'numeric(5,2)' });
      const table = bench.reserve(await workPlace(bench));
      const scratch = { table, columns, sql: quoteTable(table) };
      await bench.define(createTable(table, columns, layOut({ columns, key: [], volume: {}, form: {} })));
      await fill(bench, scratch, [['1', '-999.25']], 'copy-direct');
      await bench.define(setDataType(table, 'amount', 'numeric(18,2)'));
      expectSame('The table holds', await contents(bench, scratch), [['1', '-999.25']]);
    },
  },
  {
    id: 'join-format',
    title: "A session can have its joins pay for the values' lengths",
    consequence: 'A merge by a wide VARCHAR key needs memory for its full width in each row',
    optional: true,
    run: async (bench) => void (await bench.query(widths.joinByLength)),
  },
  {
    id: 'null-keys-deleted',
    title: 'A DELETE finds the rows whose key is listed, or is not, though it holds NULL',
    consequence: '--mode delete-keys or --delete-missing fails, or deletes the wrong rows, where a key holds NULL',
    async run(bench) {
      const [target, listed] = [await createScratch(bench, PAIR), await createScratch(bench, PAIR)];
      const key = [null, 'a'];
      await fill(bench, target, [key, ['0', 'a'], [null, null]]);
      await fill(bench, listed, [key]);
      const match = keyMatch(target.table, target.columns, [true, false], dialect);
      for (const [condition, count] of [
        [match.among, '1'],
        [match.notAmong, '2'],
      ] as const) {
        const sql = `DELETE FROM ${target.sql} WHERE ${condition(staged(listed.sql))}`;
        expectSame('Rows deleted', await bench.value(sql), count);
        await bench.query('ROLLBACK');
      }
    },
  },
  {
    id: 'epoch-export',
    title: 'The grammar of EXPORT TO VERTICA takes AT EPOCH',
    consequence: '--method server between clusters runs as one chunk, outside any snapshot that its job shares',
    optional: true,
    async run(bench) {
      const { sql, table } = await createScratch(bench, PAIR);
      const epoch = await latestEpoch(await bench.session());
      // No such database is connected, which the server finds out only after it has parsed the statement.
      const exporting = `EXPORT TO VERTICA ${table.name}.${table.name} AS AT EPOCH ${epoch} SELECT * FROM ${sql}`;
      const result = await orError(bench.query(exporting), 'statement_failed', 'connection_lost', 'table_not_found');
      if (result instanceof BulkhaulError && codeOf(result.cause) === '42601') throw result;
    },
  },
  {
    id: 'catalogue-speed',
    title: 'How long it takes to look a table up, which a load does many times',
    async run(bench) {
      const { table } = await createScratch(bench, PAIR);
      const started = performance.now();
      await described(bench, { table });
      return `${Math.round(performance.now() - started)} ms`;
    },
  },
  untestable(
    'open-containers',
    'Whether the COPYs of one open transaction, as under --max-rejects, can reach the limit of 1,024 containers',
    'It would take over a thousand loads',
  ),
];
