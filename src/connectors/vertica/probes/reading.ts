import { BulkhaulError, codeOf } from '../../../core/errors.js';
import { SNAPSHOT_LOST } from '../../../core/guards.js';
import { findTable } from '../../../database/catalogue.js';
import { rowsIn } from '../../../database/probes/bench.js';
import { Contradicted, expectSame, orError, Skipped } from '../../../database/probes/probe.js';
import { createScratch, fill, type Scratch, targetOf, workPlace } from '../../../database/probes/scratch.js';
import type { Pinned } from '../../../database/source/snapshot.js';
import { quoteTable, showTable } from '../../../database/sql/quoting.js';
import { subquery } from '../../../database/sql/selection.js';
import { dialect } from '../dialect.js';
import { exportedPolicies, exportsPolicies, policiesOn } from '../row-security.js';
import { isExpiry } from '../snapshot.js';
import { PAIR, type VerticaBench, type VerticaProbe } from './bench.js';

const BUCKETS = 4;
const MIXED = 'Chunks can see different snapshots of a table that is being written: use --split none';

/** Pins the epoch at which a table holds the row 1, and then puts the row 2 in its place. */
export async function pinAndChange(bench: VerticaBench): Promise<{ scratch: Scratch; pinned: Pinned }> {
  const scratch = await createScratch(bench, { id: 'int' });
  await fill(bench, scratch, [['1']]);
  const selection = { dialect, from: scratch.sql, columns: scratch.columns };
  const pinned = await bench.database.pin({ selection, table: undefined, streams: 1, signal: bench.signal });
  if (typeof pinned === 'string') throw new Skipped(pinned);
  await bench.query(`DELETE FROM ${scratch.sql}`);
  await bench.query('COMMIT');
  await fill(bench, scratch, [['2']]);
  return { scratch, pinned };
}

function epochProbe(id: string, title: string, from: (scratch: Scratch, bench: VerticaBench) => Promise<string>) {
  return {
    id,
    title,
    consequence: MIXED,
    async run(bench) {
      const { scratch, pinned } = await pinAndChange(bench);
      const sql = `SELECT ${dialect.selectList(scratch.columns)} FROM ${await from(scratch, bench)}`;
      const batches = pinned.read(sql, scratch.columns, bench.signal);
      const found = await orError(rowsIn(batches), SNAPSHOT_LOST);
      if (found instanceof BulkhaulError) throw new Skipped('The epoch expired meanwhile: run doctor again');
      expectSame('At the epoch, the table holds', found, [['1']]);
    },
  } satisfies VerticaProbe;
}

export const readingProbes: VerticaProbe[] = [
  {
    id: 'hash-chunks',
    title: 'Hash chunks hold each row once, NULL keys too',
    consequence: 'A copy in hash chunks misses rows, and fails its count: use --split range',
    async run(bench) {
      const scratch = await createScratch(bench, PAIR);
      const rows = Array.from({ length: 64 }, (_, at) => [String(at - 32), `key ${at}`]);
      await fill(bench, scratch, [...rows, [null, 'a'], [null, null]]);
      const keys = scratch.columns.map((column) => ({ sql: dialect.quote(column.name), column }));
      for (const key of [keys.slice(0, 1), keys]) {
        const inSome = `${dialect.hashBucket(key, BUCKETS)} BETWEEN 0 AND ${BUCKETS - 1}`;
        const count = await bench.value(`SELECT COUNT(*) FROM ${scratch.sql} WHERE ${inSome}`);
        expectSame('Rows in some chunk', Number(count), rows.length + 2);
      }
    },
  },
  epochProbe('epoch', 'AT EPOCH reads a table as it was', async ({ sql }) => sql),
  epochProbe('epoch-subquery', 'AT EPOCH reaches into a subquery', async ({ sql }) => subquery(`SELECT * FROM ${sql}`)),
  epochProbe('epoch-view', 'AT EPOCH reaches into a view', async ({ sql }, bench) => {
    const view = quoteTable(bench.reserve(await workPlace(bench), 'VIEW'));
    await bench.define(`CREATE VIEW ${view} AS SELECT * FROM ${sql}`);
    return view;
  }),
  {
    id: 'expired-epoch',
    title: 'The error for an expired epoch is recognised',
    consequence: 'A copy whose epoch expires fails, where it should start again',
    optional: true,
    async run(bench) {
      const { sql } = await createScratch(bench, PAIR);
      const ancient = Number(await bench.value('SELECT GET_AHM_EPOCH()'));
      if (ancient < 1) throw new Skipped('No epoch has expired yet');
      const result = await bench.query(`AT EPOCH ${ancient - 1} SELECT * FROM ${sql}`).catch((error) => error);
      if (!isExpiry(result)) throw result instanceof Error ? result : new Contradicted('The read was accepted');
    },
  },
];

export const policyProbe: VerticaProbe = {
  id: 'access-policies',
  title: "A table's exported definition shows its access policies",
  consequence: 'Unless a superuser reads it, a source with a policy is copied as this user sees it, without a refusal',
  async run(bench) {
    if (!(await exportsPolicies(await bench.session())))
      throw new Skipped(
        'Vertica exports policies only from version 11. On this version a read warns, unless its user may list the policies',
      );
    const { table, sql } = await createScratch(bench, PAIR);
    const columns = async () =>
      (await exportedPolicies(await bench.session(), table)).map(({ column }) => column ?? 'rows');
    if ((await columns()).length > 0) throw new Contradicted('It shows one where there is none');
    await bench.define(`CREATE ACCESS POLICY ON ${sql} FOR ROWS WHERE id > 0 ENABLE`).catch((error) => {
      throw codeOf(error) === 'permission_denied' ? new Skipped('This user may not create a policy') : error;
    });
    await bench.define(`CREATE ACCESS POLICY ON ${sql} FOR COLUMN word UPPER(word) ENABLE`);
    await bench.define(`CREATE ACCESS POLICY ON ${sql} FOR COLUMN id id + 1 DISABLE`);
    expectSame('The enabled policies', (await columns()).sort(), ['rows', 'word']);
  },
};

/** A scratch table is the user's own. Only a real one shows what the user sees of someone else's. */
export const policyQuestion: VerticaProbe = {
  id: 'policies-seen',
  title: 'The access policies that this user sees on the table of --into',
  async run(bench) {
    const [session, named] = [await bench.session(), await targetOf(bench)];
    const table = named && (await findTable(bench.database, session, named, false));
    if (!table || table.isView) throw new Skipped('--into names no table that exists');
    const policies = await policiesOn(session, table);
    if (!policies) return `the server does not tell this user of those on ${showTable(table)}`;
    return policies.map(({ column }) => (column ? `on "${column}"` : 'on its rows')).join(', ') || 'none';
  },
};
