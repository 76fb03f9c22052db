import { setTimeout as sleep } from 'node:timers/promises';
import { withSession } from '../../../database/database.js';
import { scratchName } from '../../../database/probes/bench.js';
import { Contradicted, expectSame, Skipped, tlsProbe, versionProbe } from '../../../database/probes/probe.js';
import { sqlFile } from '../../../database/sql/quoting.js';
import type { ServerAddress } from '../../../spi/address.js';
import { claims } from '../claims.js';
import { TLS_NAMES } from '../login.js';
import { capacityQuery, subclusterOf } from '../nodes.js';
import type { VerticaBench, VerticaProbe } from './bench.js';

const CLOSE_TRIES = 50;
const CLOSE_PAUSE_MS = 100;

/** Planning ignores these queries' errors, so only here do they show. */
async function numbers(bench: VerticaBench, sql: string): Promise<string[]> {
  const [row = []] = await bench.query(sql);
  if (row.length === 0 || row.includes(null)) throw new Contradicted('The server hides some of the values');
  return row.map(String);
}

export const clusterProbes = (address: ServerAddress): VerticaProbe[] => [
  tlsProbe(TLS_NAMES, async (bench) => (await bench.session()).link),
  versionProbe('SELECT VERSION()'),
  {
    id: 'nodes',
    title: 'Every node is up',
    consequence: 'Parallel streams share fewer nodes',
    optional: true,
    async run(bench) {
      const nodes = await bench.query('SELECT node_name, node_state FROM v_catalog.nodes ORDER BY node_name');
      if (nodes.length === 0) throw new Contradicted('The user sees no node');
      const others = nodes.filter(([, state]) => state !== 'UP').map(([name, state]) => `${name} is ${state}`);
      if (others.length > 0) throw new Contradicted(others.join(', '));
      return `${nodes.length} of ${nodes.length}`;
    },
  },
  {
    id: 'subcluster',
    title: "The catalogue tells the session's subcluster",
    consequence: 'Every stream goes to the given host',
    optional: true,
    async run(bench) {
      const { name, nodes } = await subclusterOf(await bench.session());
      if (name === undefined) throw new Skipped('The database does not have several subclusters');
      if (nodes.length === 0) throw new Contradicted("It does not list the session's own node");
      return `${name}, with ${nodes.length} up`;
    },
  },
  {
    // From here on, sessions take turns among the nodes, so later probes also show that the nodes agree.
    id: 'spread',
    title: 'Each node of the subcluster answers at its own address, and sees the sessions of the others',
    consequence: 'Parallel streams go to fewer nodes, or all to the given host, which suits NAT or a load balancer',
    optional: true,
    async run(bench) {
      const up = (await subclusterOf(await bench.session())).nodes.length;
      if (up < 2) throw new Skipped('Only one node is up');
      if (/false|0/i.test(address.settings.connection_load_balance ?? ''))
        throw new Skipped('The address turns connection_load_balance off');
      await bench.database.discoverNodes?.(bench.signal);
      const reached = new Set<string>();
      for (let turn = 0; turn < up; turn++)
        await withSession(bench.database, bench.signal, async ({ node }) => reached.add(node.host));
      if (reached.size < up) throw new Contradicted(`Of ${up} nodes, sessions reach only ${[...reached].join(', ')}`);
    },
  },
  {
    id: 'capacity',
    title: 'The free sessions and the cores can be read',
    consequence: 'The default --parallel may be more than the server allows: set it, or --max-sessions',
    optional: true,
    async run(bench) {
      const [sessions, cores] = await numbers(bench, await capacityQuery(await bench.session()));
      return `${sessions} sessions, ${cores} cores`;
    },
  },
  {
    id: 'history',
    title: 'How long epochs are kept can be read',
    consequence: 'A plan assumes that no history is kept, and may warn needlessly that its epoch could expire',
    optional: true,
    async run(bench) {
      const [seconds, epochs] = await numbers(bench, sqlFile('vertica/history.sql'));
      return `HistoryRetentionTime ${seconds}, HistoryRetentionEpochs ${epochs}`;
    },
  },
  {
    id: 'labels',
    title: "One session sees another's label",
    consequence: 'Two runs could start on one table, and the later would end the earlier',
    async run(bench) {
      const name = scratchName();
      const holds = [await claims.hold(await bench.session(), name), await claims.hold(await bench.connect(), name)];
      expectSame('Whether each of two sessions could reserve one table', holds, [true, false]);
    },
  },
  {
    id: 'close-session',
    title: 'The user may end their own other sessions',
    consequence: 'A retry or resume waits for the locks of a session that hangs',
    optional: true,
    async run(bench) {
      const [other, label] = [await bench.connect(), scratchName().replaceAll('_', ' ')];
      await claims.label(other, label);
      await claims.endSessions(await bench.session(), label);
      for (let tries = 0; tries < CLOSE_TRIES; tries++) {
        if (!(await other.query('SELECT 1').catch(() => undefined))) return;
        await sleep(CLOSE_PAUSE_MS, undefined, { signal: bench.signal });
      }
      throw new Contradicted('The session lived on');
    },
  },
];
