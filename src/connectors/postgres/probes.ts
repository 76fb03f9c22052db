import { queryValue } from '../../database/database.js';
import type { Bench } from '../../database/probes/bench.js';
import {
  Contradicted,
  expectSame,
  needing,
  type Probe,
  Skipped,
  tlsProbe,
  versionProbe,
} from '../../database/probes/probe.js';
import { publishingProbes } from '../../database/probes/publishing.js';
import { rightsProbes, SCHEMA_RIGHTS } from '../../database/probes/rights.js';
import { ALL_SAMPLES, expectValues, rowsOfSamples, VALUES_CHANGE, valueProbes } from '../../database/probes/values.js';
import { quoteName, sqlFile } from '../../database/sql/quoting.js';
import { FOR_THE_PRIMARY } from './errors.js';
import type { PostgresSession } from './session.js';
import { TLS_NAMES } from './settings.js';
import { entering } from './snapshot.js';

const TRANSACTIONS = 'transactions';

const sessionOf = (bench: Bench) => bench.session() as Promise<PostgresSession>;
const isStandby = async (bench: Bench) => (await bench.value(sqlFile('postgres/recovery.sql'))) === 't';

const serverProbes: Probe<Bench>[] = [
  {
    id: TRANSACTIONS,
    title: 'A transaction keeps its connection',
    consequence: 'Nothing can be read or loaded. A pooler must be in transaction or session mode',
    async run(bench) {
      const session = await sessionOf(bench);
      const own = await queryValue(session, `BEGIN; SELECT pg_backend_pid() = ${session.loginPid}`);
      return own === 't' ? undefined : 'Through a pooler';
    },
  },
  {
    id: 'standby',
    title: 'Primary or standby',
    run: async (bench) => ((await isStandby(bench)) ? 'A standby, which can be read but not loaded' : 'A primary'),
  },
  {
    id: 'recovery-conflicts',
    title: 'A standby lets a long read finish',
    consequence: 'Vacuum on the primary can cancel a read, and the table then starts again',
    optional: true,
    async run(bench) {
      if (!(await isStandby(bench))) throw new Skipped('It is not a standby');
      const [[feedback, delay] = []] = await bench.query(
        "SELECT current_setting('hot_standby_feedback'), current_setting('max_standby_streaming_delay')",
      );
      const seen = `hot_standby_feedback is ${feedback}, and max_standby_streaming_delay is ${delay}`;
      if (feedback === 'on' || delay === '-1') return seen;
      throw new Contradicted(seen, ['ALTER SYSTEM SET hot_standby_feedback = on', 'SELECT pg_reload_conf()']);
    },
  },
];

/** They need no table, so they run on a standby and for an account that may only read. */
const readingProbes: Probe<Bench>[] = [
  {
    id: 'read-values',
    title: 'Text, binary values, numbers and times are read exactly',
    consequence: VALUES_CHANGE,
    async run(bench) {
      const { dialect } = bench.database;
      const types = Object.values(ALL_SAMPLES).map(([type]) => type);
      const rows = rowsOfSamples(ALL_SAMPLES);
      const lists = rows.map(([id, ...values]) => {
        const casts = types.map((type, at) => {
          const value = values[at] ?? null;
          const text = value === null ? 'NULL' : dialect.string(type.kind === 'binary' ? `\\x${value}` : value);
          return `CAST(${text} AS ${dialect.declare(type)})`;
        });
        return `(${id}, ${casts.join(', ')})`;
      });
      const names = ['id', ...Object.keys(ALL_SAMPLES)].map(quoteName);
      const query = `SELECT * FROM (VALUES ${lists.join(', ')}) AS samples (${names.join(', ')})`;
      const columns = await bench.database.describeQuery(await bench.session(), query);
      expectValues(columns, await bench.read(query, columns), rows);
    },
  },
  {
    id: 'snapshot',
    title: 'Sessions can share a snapshot',
    consequence: 'A read in several chunks fails, unless it has --snapshot none',
    async run(bench) {
      const [holder, other] = [await sessionOf(bench), (await bench.connect()) as PostgresSession];
      const id = await queryValue(holder, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_export_snapshot()');
      await other.execute(`BEGIN;${entering(String(id))}`);
      const seen = await queryValue(holder, 'SELECT txid_current_snapshot()');
      expectSame('The other session sees', await queryValue(other, 'SELECT txid_current_snapshot()'), seen);
    },
  },
];

/** A standby is a fault only where the user asks about a load. */
const onPrimary = (probe: Probe<Bench>): Probe<Bench> => ({
  ...probe,
  async run(bench) {
    if (!(await isStandby(bench))) return probe.run(bench);
    if (probe.id === 'table-rights' && bench.subject.into)
      throw new Contradicted(`It is a standby. ${FOR_THE_PRIMARY}`);
    throw new Skipped('A standby takes no loads');
  },
});

export const probes: Probe<Bench>[] = [
  tlsProbe(TLS_NAMES, async (bench) => (await sessionOf(bench)).channel),
  versionProbe("SELECT 'PostgreSQL ' || current_setting('server_version')"),
  ...serverProbes,
  ...needing(TRANSACTIONS, [...readingProbes, ...rightsProbes().map(onPrimary)]),
  ...needing(SCHEMA_RIGHTS, [...valueProbes, ...publishingProbes]),
];
