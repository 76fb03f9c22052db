// What a publish that hands storage over assumes. It is right under either answer to the questions at the end.

import { setTimeout as sleep } from 'node:timers/promises';
import { Contradicted, expectSame } from '../../../database/probes/probe.js';
import { contents, createScratch, fill, type Scratch } from '../../../database/probes/scratch.js';
import { quoteTable } from '../../../database/sql/quoting.js';
import type { Publishing } from '../../../spi/plan.js';
import { handOver } from '../hand-over/index.js';
import { withLabel } from '../labels.js';
import { PAIR, type VerticaBench, type VerticaProbe } from './bench.js';
import { createKeyed, described } from './tables.js';

const LOCK_PATIENCE_MS = 1000;
const WAYS = {
  'copy-table': 'COPY_TABLE',
  'move-partitions': 'MOVE_PARTITIONS_TO_TABLE',
  'swap-partitions': 'SWAP_PARTITIONS_BETWEEN_TABLES',
} as const;
type Way = keyof typeof WAYS;

/** A table with an old row, its twin with a new one, and the statement that a load would run. */
async function staged(bench: VerticaBench, by: Way) {
  const partitioning = by === 'copy-table' ? '' : ' PARTITION BY id';
  const target = await createKeyed(
    bench,
    `(id INT NOT NULL, word VARCHAR(10), PRIMARY KEY (id) ENABLED)${partitioning}`,
  );
  await fill(bench, target, [['1', 'old']]);
  const [session, staging] = [await bench.session(), bench.reserve(target.table)];
  const tables = { target: target.table, staging, finished: staging };
  await handOver.createTwin(session, tables);
  const twin: Scratch = { ...target, table: staging, sql: quoteTable(staging) };
  await fill(bench, twin, [['2', 'new']]);
  const existing = await described(bench, target);
  const publishing: Publishing = { by, reason: '', partitionKey: 'id' };
  const replaced = Number(by === 'swap-partitions');
  const parcel = { publishing, tables, existing, columns: existing.columns, count: 1, replaced, slice: undefined };
  const prepared = await handOver.prepare(session, parcel);
  if (typeof prepared === 'string') throw new Contradicted(`It was not tried, because ${prepared}`);
  return { ...prepared, session, target, twin };
}

const words = async (bench: VerticaBench, table: Scratch) =>
  (await contents(bench, table)).map(([, word]) => word).sort();

const working = (by: Way): VerticaProbe => ({
  id: by,
  title: `${WAYS[by]} takes the rows of a table made with LIKE, and the tables show that it has`,
  consequence: 'A large load is written twice, or its resume misjudges the publish: give --publish dml',
  async run(bench) {
    const { sql, evidence, session, target, twin } = await staged(bench, by);
    expectSame(
      'Seen as published before the statement',
      await handOver.hasLanded(session, evidence, target.table),
      false,
    );
    await bench.define(sql);
    await bench.query('COMMIT');
    expectSame('The table holds', await words(bench, target), by === 'swap-partitions' ? ['new'] : ['new', 'old']);
    if (by === 'swap-partitions') expectSame('Staging holds', await words(bench, twin), ['old']);
    expectSame(
      'Seen as published after the statement',
      await handOver.hasLanded(session, evidence, target.table),
      true,
    );
  },
});

const committing = (by: Way): VerticaProbe => ({
  id: `${by}-commit`,
  title: `Whether ${WAYS[by]} commits by itself, and waits for an open INSERT`,
  async run(bench) {
    const { sql, evidence, session, target } = await staged(bench, by);
    const writer = await bench.connect();
    await writer.execute(`INSERT INTO ${target.sql} VALUES (9, 'open')`);
    const handing = session.query(sql).then(() => 'does not wait');
    const waiting = await Promise.race([handing, sleep(LOCK_PATIENCE_MS, 'waits', { ref: false })]);
    await writer.execute('ROLLBACK');
    await handing;
    await session.execute('ROLLBACK');
    return `it ${(await handOver.hasLanded(session, evidence, target.table)) ? 'commits' : 'does not commit'}, and ${waiting}`;
  },
});

const ways = Object.keys(WAYS) as Way[];

export const handOverProbes: VerticaProbe[] = [
  ...ways.map(working),
  {
    id: 'merge-statement',
    title: 'MERGE may set every column, and counts the rows that it updates and inserts',
    consequence: 'A merge falls back to UPDATE and INSERT, with a warning',
    optional: true,
    async run(bench) {
      const target = await createKeyed(bench, '(id INT NOT NULL, word VARCHAR(10), PRIMARY KEY (id))');
      const source = await createScratch(bench, PAIR);
      await fill(bench, target, [['1', 'old']]);
      await fill(bench, source, [
        ['1', 'a'],
        ['2', 'b'],
      ]);
      const count = await bench.value(`MERGE INTO ${target.sql} t USING ${source.sql} s ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET id = s.id, word = s.word WHEN NOT MATCHED THEN INSERT (id, word) VALUES (s.id, s.word)`);
      await bench.query('COMMIT');
      expectSame('Its count and the rows', [count, await words(bench, target)], ['2', ['a', 'b']]);
    },
  },
  {
    id: 'label-hint',
    title: 'A query, a meta-function and an INSERT take a LABEL hint',
    consequence: 'No load can run',
    async run(bench) {
      const { sql } = await createScratch(bench, PAIR);
      for (const each of [
        `INSERT INTO ${sql} VALUES (1, 'a')`,
        `SELECT 1 FROM ${sql}`,
        "SELECT SET_CLIENT_LABEL('bulkhaul')",
        'ROLLBACK',
      ])
        await bench.query(withLabel(each, 'doctor'));
    },
  },
  {
    id: 'ddl-commits',
    title: 'CREATE TABLE commits the open transaction',
    consequence: "A load's record in bulkhaul_log is not committed, so the load fails",
    async run(bench) {
      const scratch = await createScratch(bench, PAIR);
      await bench.query(`INSERT INTO ${scratch.sql} VALUES (1, 'a')`);
      await createScratch(bench, PAIR);
      await bench.query('ROLLBACK');
      expectSame('The table holds', await words(bench, scratch), ['a']);
    },
  },
];

export const handOverQuestions = ways.map(committing);
