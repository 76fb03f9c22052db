// Rows that the server moves by itself, and what a table gets besides its rows.

import { Readable } from 'node:stream';
import { BulkhaulError } from '../../../core/errors.js';
import { STALE_PLAN } from '../../../core/guards.js';
import { Contradicted, expectSame, orError, Skipped, untestable } from '../../../database/probes/probe.js';
import {
  attemptOf,
  batchOf,
  contents,
  createScratch,
  fill,
  planOf,
  type Scratch,
} from '../../../database/probes/scratch.js';
import type { Pinned } from '../../../database/source/snapshot.js';
import { pullRows } from '../../../database/target/staging/pull.js';
import { parseOptions } from '../../../spi/parse-options.js';
import type { OfferedRows } from '../../../spi/session.js';

import { loadStaging } from '../load.js';
import { encryptionOf, LINK_MODES } from '../peer-tls.js';
import { PAIR, type VerticaBench, type VerticaProbe, versionOf } from './bench.js';
import { pinAndChange } from './reading.js';

const THROUGH_CLIENT = 'give another --method, which takes the rows through the client';

/** Runs a chunk of an ELT load into a new table of one column. A narrower type makes it go by CREATE TABLE AS. */
async function pullWithin(bench: VerticaBench, from: Scratch, declared: string, pinned?: Pinned): Promise<Scratch> {
  const { database, signal } = bench;
  const staging = await createScratch(bench, { id: declared });
  const base = planOf(staging, 'server');
  const plan = { ...base, columns: from.columns, write: { ...base.write, pull: 'local' as const } };
  const query = `SELECT id FROM ${from.sql}`;
  const begin: OfferedRows['begin'] = (on, work) => pinned?.adopt?.(on, query, work) ?? work(query);
  const offer = { kind: 'rows', begin } as OfferedRows;
  const options = parseOptions({ source: plan.source, target: plan.target });
  const [session, landing] = [await bench.session(), bench.reserve(staging.table)];
  await bench.undisturbed(() =>
    pullRows({ database, session, plan, options, signal, staging: staging.table, landing }, offer),
  );
  await session.execute('COMMIT');
  return staging;
}

const atEpoch = (id: string, title: string, declared: string): VerticaProbe => ({
  id,
  title,
  consequence: `The chunks of a --sql load within this database see different snapshots: ${THROUGH_CLIENT}`,
  async run(bench) {
    const { scratch, pinned } = await pinAndChange(bench);
    const staging = await orError(pullWithin(bench, scratch, declared, pinned), STALE_PLAN);
    if (staging instanceof BulkhaulError) throw new Skipped('The server refuses it, so such a load runs as one chunk');
    expectSame('The rows copied', await contents(bench, staging), [['1']]);
  },
});

export const serverSideProbes: VerticaProbe[] = [
  {
    id: 'gzip',
    title: 'COPY takes gzip from the client',
    consequence: '--wire-gzip fails',
    async run(bench) {
      const scratch = await createScratch(bench, PAIR);
      const sending = { version: await versionOf(bench), gzip: true };
      const [session, rows] = [await bench.session(), [['1', 'a']]];
      await loadStaging(
        session,
        sending,
        scratch.table,
        planOf(scratch),
        Readable.from([batchOf(rows)]),
        attemptOf(bench.signal),
      );
      await session.execute('COMMIT');
      expectSame('The table holds', await contents(bench, scratch), rows);
    },
  },
  atEpoch('epoch-insert', 'INSERT ... SELECT reads at an epoch', 'int'),
  atEpoch('epoch-create', 'CREATE TABLE AS reads at an epoch', 'numeric(5,0)'),
  {
    id: 'cast-back',
    title: 'A cast there and back shows a value that would be cut or rounded',
    consequence: `Where the server moves the rows, such a value changes unnoticed: ${THROUGH_CLIENT}`,
    async run(bench) {
      for (const [from, value, to] of [
        ['varchar(10)', 'abc ', 'varchar(3)'],
        ['numeric(5,2)', '1.25', 'numeric(5,1)'],
        ['timestamp', '2024-01-01 00:00:01', 'date'],
      ] as const) {
        const source = await createScratch(bench, { id: from });
        await fill(bench, source, [[value]]);
        const result = await orError(pullWithin(bench, source, to), 'bad_value');
        if (!(result instanceof BulkhaulError)) throw new Contradicted(`"${value}" was put into ${to}`);
      }
    },
  },

  {
    id: 'statistics',
    title: 'Statistics can be refreshed',
    consequence: 'After a large publish they stay as they were',
    optional: true,
    async run(bench) {
      const scratch = await createScratch(bench, PAIR);
      await fill(bench, scratch, [['1', 'a']]);
      await bench.database.columnStore?.afterPublish(
        scratch.table,
        planOf(scratch),
        { rows: Number.MAX_SAFE_INTEGER },
        bench.signal,
      );
    },
  },
  {
    id: 'link-tls',
    title: 'What this user can see of the encryption of a link to another cluster',
    async run(bench) {
      const { login, rows } = await encryptionOf(await bench.session());
      return `ImportExportTLSMode ${LINK_MODES[login]}, and ${rows ? '' : 'no '}internode TLS`;
    },
  },
  untestable(
    'other-cluster',
    'CONNECT, the rows of EXPORT TO VERTICA at an epoch, and COPY FROM VERTICA',
    'They need a second cluster: try --method server with --chunks 2 on a small table, then verify',
  ),
  untestable('server-files', "COPY of the server's own files or of S3", 'It needs a file there'),
];
