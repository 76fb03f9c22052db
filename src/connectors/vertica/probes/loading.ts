import { Readable } from 'node:stream';
import { Contradicted, expectRefused, expectSame, Skipped } from '../../../database/probes/probe.js';
import { attemptOf, batchOf, contents, createScratch, fill, planOf, stage } from '../../../database/probes/scratch.js';
import { ALL_SAMPLES, roundTrip, SAMPLES, type Samples, VALUES_CHANGE } from '../../../database/probes/values.js';
import { insertSelect } from '../../../database/target/publish/publication.js';
import { loadBisecting } from '../../../database/target/staging/bisect-rejects.js';
import type { Batch } from '../../../spi/batch.js';
import type { Row, Session } from '../../../spi/session.js';
import { hasWos } from '../method.js';
import type { VerticaSession } from '../session.js';
import { PAIR, type VerticaProbe, versionOf } from './bench.js';

const TOO_LONG = 'more than ten bytes';

const INTERVALS: Samples = {
  lapse: [{ kind: 'interval', months: 0, micros: 1 }, 'P3DT4H5M6.000007S', 'PT-1S'],
  age: [{ kind: 'interval', months: 1, micros: 0 }, 'P1Y2M', 'P-5M'],
};
const INFINITIES: Samples = {
  unbounded: [{ kind: 'float', bits: 64 }, 'NaN', 'Infinity', '-Infinity'],
  forever: [{ kind: 'timestamp', precision: 6 }, 'infinity', '-infinity'],
};
const ZONED: Samples = { zoned: [{ kind: 'timetz', precision: 6 }, '01:02:03+05:30', '23:59:59.5-08'] };

const values = (id: string, title: string, samples: Samples, method?: string): VerticaProbe => ({
  id,
  title,
  consequence: VALUES_CHANGE,
  run: (bench) => roundTrip(bench, samples, method),
});

const refusal = (id: string, title: string, consequence: string, row: Row, method?: string): VerticaProbe => ({
  id,
  title,
  consequence,
  async run(bench) {
    const scratch = await createScratch(bench, { ...PAIR, id: 'int NOT NULL' });
    const session = await bench.session();
    await expectRefused('A load with such a row', stage(bench, session, scratch, [['1', 'a'], row], method));
  },
});

export const loadingProbes: VerticaProbe[] = [
  values('insert', 'Values survive --method insert', ALL_SAMPLES, 'insert'),
  // One float makes the whole result binary.
  values('binary-results', 'Every type is exact in binary results', {
    ...SAMPLES.text,
    ...SAMPLES.binary,
    ...SAMPLES.numbers,
    ...SAMPLES.times,
    ...SAMPLES.uuids,
    ...ZONED,
    half: [{ kind: 'float', bits: 64 }, '0.5'],
  }),
  values('intervals', 'Intervals are exact', INTERVALS),
  {
    id: 'interval-units',
    title: 'Intervals of other units read our spelling',
    consequence: VALUES_CHANGE,
    async run(bench) {
      const units = ['minute to second', 'hour', 'day', 'month', 'year'];
      const scratch = await createScratch(bench, {
        id: 'int',
        ...Object.fromEntries(units.map((unit, at) => [`u${at}`, `interval ${unit}`])),
      });
      const rows = [['1', 'P1DT2H3M4.5S', 'P1DT2H', 'P3D', 'P1Y2M', 'P2Y']];
      await fill(bench, scratch, rows, 'copy-direct');
      expectSame('The table holds', await contents(bench, scratch), rows);
    },
  },
  values('infinities', 'NaN and the infinities are kept', INFINITIES),
  values('long-values', 'A NUL byte and values over 65,000 bytes are kept', {
    essay: [{ kind: 'text' }, 'a\0b', 'long|'.repeat(14_000)],
    image: [{ kind: 'binary' }, 'ff00'.repeat(35_000)],
  }),
  {
    id: 'lone-null',
    title: 'A table of one column keeps its NULL rows',
    consequence: 'A load of such a table fails its count',
    async run(bench) {
      const scratch = await createScratch(bench, { id: 'int' });
      await fill(bench, scratch, [[null], [null]], 'copy-direct');
      expectSame('The table holds', await contents(bench, scratch), [[null], [null]]);
    },
  },
  refusal(
    'enforcelength',
    'COPY refuses a string that is too long',
    'Only our own check of each value keeps strings from being cut',
    ['2', TOO_LONG],
  ),
  refusal(
    'insert-length',
    'INSERT refuses a string that is too long',
    'Only our own check of each value keeps strings from being cut',
    ['2', TOO_LONG],
    'insert',
  ),
  refusal(
    'abort-on-error',
    'COPY stops at a bad row',
    'A bad row fails the run by its count, without a reason, and --max-rejects cannot set it aside',
    ['two', 'b'],
  ),
  refusal('not-null', 'COPY stops at a NULL for a NOT NULL column', 'Such a row fails the run without a reason', [
    null,
    'b',
  ]),
  {
    id: 'no-commit',
    title: 'COPY with NO COMMIT can be rolled back',
    consequence: 'A chunk that is retried is staged twice, which fails the run',
    async run(bench) {
      const scratch = await createScratch(bench, PAIR);
      const session = await bench.session();
      await session.execute('BEGIN');
      await stage(bench, session, scratch, [['1', 'a']]);
      await session.execute('ROLLBACK');
      expectSame('After the rollback, the table holds', await contents(bench, scratch), []);
    },
  },
  {
    id: 'copy-abandoned',
    title: 'A COPY whose source fails leaves no row',
    consequence: 'A chunk that is retried is staged twice, which fails the run',
    async run(bench) {
      const scratch = await createScratch(bench, PAIR);
      const failure = new Error('The source failed');
      async function* batches(): AsyncGenerator<Batch> {
        yield batchOf([['1', 'a']]);
        throw failure;
      }
      await bench.database
        .load(await bench.session(), scratch.table, planOf(scratch), batches(), attemptOf(bench.signal))
        .catch((error) => {
          if (error !== failure) throw error;
        });
      expectSame('Rows left', await bench.value(`SELECT COUNT(*) FROM ${scratch.sql}`), '0');
    },
  },
  {
    id: 'savepoints',
    title: 'A refused COPY keeps the rows before its savepoint',
    consequence: '--max-rejects fails the run where it should set a row aside',
    async run(bench) {
      const { database } = bench;
      const scratch = await createScratch(bench, PAIR);
      const session = await bench.session();
      const attempt = { ...attemptOf(bench.signal), reject() {} };
      const load = (on: Session, some: AsyncIterable<Batch>) =>
        database.load(on as VerticaSession, scratch.table, planOf(scratch), some, attempt);
      await session.execute('BEGIN');
      await stage(bench, session, scratch, [['1', 'a']]);
      const rows = ['2', 'three', '4'].map((id) => [id, 'b']);
      await loadBisecting(database, session, Readable.from([batchOf(rows)]), { load, label: async () => {} }, attempt);
      const found = await bench.query(`SELECT id FROM ${scratch.sql} ORDER BY id`);
      expectSame('The table holds', found.flat(), ['1', '2', '4']);
    },
  },
  {
    id: 'parallel-loads',
    title: 'Two sessions load one new table at once',
    consequence: 'Chunks wait for one another: use --parallel 1',
    async run(bench) {
      const scratch = await createScratch(bench, PAIR);
      const sessions = [await bench.session(), await bench.connect()];
      await bench.database.columnStore?.createProjection(await bench.session(), scratch.table);
      for (const session of sessions) await stage(bench, session, scratch, [['1', 'a']]);
      for (const session of sessions) await session.execute('COMMIT');
      expectSame('Rows loaded', await bench.value(`SELECT COUNT(*) FROM ${scratch.sql}`), '2');
    },
  },
  {
    id: 'load-methods',
    title: 'COPY takes AUTO and TRICKLE, and INSERT the direct hint',
    consequence: 'Loads by those methods fail: try --method insert',
    async run(bench) {
      if (!hasWos(await versionOf(bench)))
        throw new Skipped('This version has no WOS, so bulkhaul does not send those keywords');
      const scratch = await createScratch(bench, PAIR);
      for (const method of ['copy-auto', 'copy-trickle']) await fill(bench, scratch, [['1', 'a']], method);
      const session = await bench.session();
      const inserting = { database: bench.database, session, plan: planOf(scratch) };
      const rows = await insertSelect(inserting, scratch.table, scratch.columns, `SELECT * FROM ${scratch.sql}`);
      if (rows !== 2) throw new Contradicted(`The INSERT counted ${rows} rows of 2`);
    },
  },
];
