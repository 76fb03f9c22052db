import { randomBytes } from 'node:crypto';
import { optionalRow, queryValue } from '../../database/database.js';
import { quoteText, sqlFile } from '../../database/sql/quoting.js';
import { isRefusal } from '../../database/wire/server-errors.js';
import { claims } from './claims.js';
import type { Node } from './login.js';
import type { VerticaSession } from './session.js';

/** Behind NAT a node's own address often stays silent, and the load should not wait long to learn that. */
const PROBE_MS = 2000;

type Open = (nodes: Node[], signal: AbortSignal) => Promise<VerticaSession>;

/** Which node each session goes to. */
export class Nodes {
  private found: Node[] = [];
  private readonly sessions = new Map<Node, number>();

  constructor(private readonly given: Node[]) {}

  /** The nodes to try, best first. `release` is called when the session has ended. */
  lease(): { nodes: Node[]; release(): void } {
    const busy = (node: Node) => this.sessions.get(node) ?? 0;
    const [first, ...rest] = this.found.toSorted((a, b) => busy(a) - busy(b));
    if (!first) return { nodes: this.given, release() {} };
    this.sessions.set(first, busy(first) + 1);
    // Of nodes that are equally busy, the one that has waited longest is next.
    this.found = [...this.found.filter((node) => node !== first), first];
    return { nodes: [first, ...rest, ...this.given], release: () => this.sessions.set(first, busy(first) - 1) };
  }

  /** The nodes before the one that answered did not. */
  answered(tried: Node[], node: Node): void {
    const silent = tried.slice(0, tried.indexOf(node));
    this.found = this.found.filter((each) => !silent.includes(each));
  }

  /**
   * Finds the given host's subcluster's nodes that we can reach at their own addresses. Threads and workers do not
   * know each other's sessions, so each starts from the node that its `first` chunk's number gives.
   */
  async discover(open: Open, first: number, signal: AbortSignal): Promise<void> {
    const session = await open(this.given, signal);
    try {
      const { nodes: up } = await subclusterOf(session);
      if (up.length < 2) return;
      // From here, a private address may lead to another cluster. Only ours can see this session.
      const mark = `bulkhaul probe ${randomBytes(8).toString('hex')}`;
      await claims.label(session, mark);
      const { host, port } = session.node;
      const nodes = up.map(({ address }) => ({ host: address, port, certified: host }));
      const ours = await Promise.all(nodes.map((node) => sees(mark, node, open, signal)));
      // One node alone would take all the streams that a load balancer could spread.
      const usable = nodes.filter((_, at) => ours[at]);
      if (usable.length > 1) this.found = [...usable.splice(first % usable.length), ...usable];
    } catch (error) {
      if (!isRefusal(error)) throw error;
    } finally {
      await session.close();
    }
  }
}

async function sees(mark: string, node: Node, open: Open, signal: AbortSignal): Promise<boolean> {
  const impatient = new AbortController();
  const timer = setTimeout(() => impatient.abort(new Error('No answer')), PROBE_MS);
  let session: VerticaSession | undefined;
  try {
    session = await open([node], AbortSignal.any([signal, impatient.signal]));
    return (await session.query(`SELECT 1 FROM v_monitor.sessions WHERE client_label = ${quoteText(mark)}`)).length > 0;
  } catch {
    return false;
  } finally {
    clearTimeout(timer);
    await session?.close();
  }
}

/** In Eon Mode a statement runs on the subcluster of the node that it was sent to, which is how workloads are kept apart. */
interface Subcluster {
  /** Those that are up. */
  nodes: { name: string; address: string }[];
  /** Absent where the database has no other. */
  name?: string | undefined;
}

/** The session's own. A server without subclusters has no such column, or nothing in it. */
export async function subclusterOf(session: VerticaSession): Promise<Subcluster> {
  const { fields, rows } = await session.run('SELECT * FROM v_catalog.nodes ORDER BY node_name');
  const all = rows.map((row) => {
    const value = (column: string) => row[fields.findIndex(({ name }) => name === column)] ?? '';
    const up = value('node_state') === 'UP';
    return { name: value('node_name'), address: value('node_address'), up, subcluster: value('subcluster_name') };
  });
  if (new Set(all.map(({ subcluster }) => subcluster)).size < 2) return { nodes: all.filter(({ up }) => up) };
  const own = await queryValue(session, 'SELECT node_name FROM v_monitor.current_session');
  const name = all.find((node) => node.name === own)?.subcluster ?? '';
  return { name, nodes: all.filter(({ up, subcluster }) => up && subcluster === name) };
}

export async function capacityQuery(session: VerticaSession): Promise<string> {
  const { name, nodes } = await subclusterOf(session);
  const among = (column: string, values: string[]) =>
    name === undefined ? 'TRUE' : `${column} IN (${values.map(quoteText).join(', ')})`;
  const [names, addresses] = [nodes.map((node) => node.name), nodes.map((node) => node.address)];
  return sqlFile(
    'vertica/capacity.sql',
    { nodes: among('node_name', names), hosts: among('host_name', addresses) },
    String,
  );
}

/** The free sessions and the cores, as far as the user may see them. */
export function readCapacity(session: VerticaSession): Promise<(number | undefined)[]> {
  return capacityQuery(session).then(
    (sql) => optionalRow(session, sql),
    (error) => (isRefusal(error) ? [] : Promise.reject(error)),
  );
}
