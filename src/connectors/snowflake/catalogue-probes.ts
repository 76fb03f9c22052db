// What loads take from SHOW, DESCRIBE and INFORMATION_SCHEMA beyond what their pages say.

import { setTimeout as sleep } from 'node:timers/promises';
import { findTable } from '../../database/catalogue.js';
import { type Bench, scratchName } from '../../database/probes/bench.js';
import { Contradicted, expectSame, type Probe } from '../../database/probes/probe.js';
import { createScratch, workPlace } from '../../database/probes/scratch.js';
import { quoteTable } from '../../database/sql/quoting.js';
import { asLastSeen, showStarting } from './catalogue.js';
import { quoteString } from './dialect.js';
import { silentMs } from './lease.js';
import type { SnowflakeSession } from './session.js';

const CLOCK_TICK_MS = 10;
const ONE_COLUMN = { id: 'NUMBER(38,0)' };
const TYPES = ['NUMBER(5,2)', 'FLOAT', 'VARCHAR(7)', 'BINARY(3)', 'BOOLEAN', 'DATE', 'TIME(3)', 'TIMESTAMP_TZ(6)'];

export const catalogueProbes: Probe<Bench<SnowflakeSession>>[] = [
  {
    id: 'describe',
    title: "DESCRIBE TABLE gives each column's type, collation and identity",
    consequence: 'Values are checked against the wrong type, or repeats of a key go unnoticed',
    async run(bench) {
      const types = Object.fromEntries(TYPES.map((type, at) => [`c${at}`, type]));
      const more = { blind: "VARCHAR(7) COLLATE 'en-ci'", serial: 'NUMBER(38,0) AUTOINCREMENT' };
      const { table } = await createScratch(bench, { ...more, ...types });
      const [blind, serial, ...rest] = await asLastSeen(await bench.session(), table);
      for (const [at, type] of TYPES.entries()) expectSame('A type is', rest[at]?.column.declared, type);
      expectSame(
        'The collated column is',
        [blind?.column.declared, blind?.collation],
        ['VARCHAR(7)', "COLLATE 'en-ci'"],
      );
      expectSame('Identity columns are', [blind?.hasSequence, serial?.hasSequence], [false, true]);
    },
  },
  {
    id: 'show-like',
    title: 'SHOW finds a name with wildcards, a backslash and an accent, in another case',
    consequence: 'A table with such a name is not found unless its case is exact',
    optional: true,
    async run(bench) {
      const place = await workPlace(bench);
      const name = `${scratchName()}%\\É`;
      await createScratch(bench, ONE_COLUMN, { ...place, name });
      const found = await findTable(
        bench.database,
        await bench.session(),
        { ...place, name: name.toLowerCase() },
        true,
      );
      expectSame('It found', found?.name, name);
    },
  },
  {
    id: 'show-in-transaction',
    title: 'SHOW and DESCRIBE leave a transaction open',
    consequence: 'A publish that fails can leave part of its work behind',
    async run(bench) {
      const { table, sql } = await createScratch(bench, ONE_COLUMN);
      await bench.query('BEGIN');
      await bench.query(`INSERT INTO ${sql} VALUES (1)`);
      await findTable(bench.database, await bench.session(), table, false);
      await bench.query('ROLLBACK');
      expectSame('After the rollback, the count is', await bench.value(`SELECT COUNT(*) FROM ${sql}`), '0');
    },
  },
  {
    id: 'rename',
    title: 'A table keeps the time of its creation through a rename, and SHOW gives all of its digits',
    consequence: 'Later runs cannot tell that a load into a new table was published, so its cursor is lost',
    async run(bench) {
      const { table, sql } = await createScratch(bench, ONE_COLUMN);
      const before = await bench.value(`SELECT TO_VARCHAR(CONVERT_TIMEZONE('UTC', created), 'YYYY-MM-DD HH24:MI:SS.FF9')
        FROM information_schema.tables
        WHERE table_schema = ${quoteString(table.schema)} AND table_name = ${quoteString(table.name)}`);
      const renamed = bench.reserve(await workPlace(bench));
      await bench.define(`ALTER TABLE ${sql} RENAME TO ${quoteTable(renamed)}`);
      expectSame('It is', await bench.database.tableId(await bench.session(), renamed), before ?? 'a time');
    },
  },
  {
    id: 'lease',
    title: "A change of a table's comment shows in the catalogue, with its time",
    consequence: 'A second run on a table takes it over from a live one, which then fails',
    async run(bench) {
      const session = await bench.session();
      const { table, sql } = await createScratch(bench, ONE_COLUMN);
      await sleep(CLOCK_TICK_MS);
      await bench.define(`ALTER TABLE ${sql} SET COMMENT = 'renewed'`);
      session.catchUp();
      expectSame('The comment is', (await showStarting(session, table.schema, table.name))[0]?.comment, 'renewed');
      const later = `SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = ${quoteString(table.schema)}
        AND table_name = ${quoteString(table.name)} AND last_altered > created`;
      if ((await bench.value(later)) !== '1') throw new Contradicted('LAST_ALTERED stayed as it was');
      if (!Number.isFinite(await silentMs(session, table)))
        throw new Contradicted('The time since the table was altered cannot be read');
    },
  },
];
