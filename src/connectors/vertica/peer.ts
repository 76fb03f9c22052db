// Rows that go straight from one cluster to another.

import { BulkhaulError, targetError, usageError } from '../../core/errors.js';
import { formatCount } from '../../core/units.js';
import type { Method } from '../../database/database.js';
import { isAsked } from '../../database/source/split/strategy.js';
import { nameList, namespaceOf, quoteName, quoteTable, quoteText, showTable } from '../../database/sql/quoting.js';
import type { ServerAddress } from '../../spi/address.js';
import { noEffect } from '../../spi/option.js';
import type { Plan, QualifiedName } from '../../spi/plan.js';
import type { OfferedRows, Session } from '../../spi/session.js';
import { type Node, parseLogin, parseNode } from './login.js';
import type { VerticaOptions } from './options.js';
import { executeSecretly } from './session.js';
import { isExpiry, latestEpoch } from './snapshot.js';
import { HASH_ARGUMENTS } from './types.js';

/** How many of the epochs after its start a pull may have read. */
const EPOCHS_TRIED = 20;

/** `caller` is the cluster that runs CONNECT, and `peer` the one that it reaches. */
interface Pairing {
  caller: ServerAddress;
  peer: ServerAddress;
  node: Node;
}

export function pair(offer: OfferedRows, target: ServerAddress, { method, peerAddress }: VerticaOptions): Pairing {
  const source = offer.address as ServerAddress;
  if (source.kind !== 'vertica')
    throw usageError(
      `Under --method ${method}, Vertica can fetch rows only from another Vertica`,
      'Leave --method out',
    );
  const [caller, peer] = method === 'server' ? [source, target] : [target, source];
  if (!peer.database)
    throw usageError(`CONNECT needs the name of the database of ${peer.shown}`, 'Add it to the address');
  const [given] = parseLogin(peer).nodes as [Node];
  return { caller, peer, node: peerAddress ? parseNode(peerAddress, '--peer-address', given.port) : given };
}

export function choosePeer(offer: OfferedRows, target: ServerAddress, options: VerticaOptions): Method | undefined {
  if (offer.local && options.peerAddress) throw noEffect('--peer-address', 'within one database');
  if (offer.local) return undefined;
  const { caller, node } = pair(offer, target, options);
  const pushed = options.method === 'server';
  if (!pushed && (!offer.wholeTable || options.cursor || (isAsked(options) && options.split !== 'none'))) {
    const problem = 'COPY FROM VERTICA reads one whole table, with no query, condition, cursor or chunks';
    throw usageError(problem, 'Use --method server');
  }
  const at = `${node.host}:${node.port}`;
  const warnings: string[] = [];
  if (!options.peerAddress && /^(localhost|127\.|::1$)/.test(node.host))
    warnings.push(
      `${caller.shown} will connect to ${node.host}, which is its own machine. Give --peer-address unless both clusters run there.`,
    );
  return {
    method: options.method,
    pull: pushed ? 'export' : 'import',
    reason: pushed
      ? `the source connects to ${at}, and runs EXPORT TO VERTICA`
      : `the target connects to ${at}, and runs COPY FROM VERTICA`,
    oneStream: 'the clusters share the work out among their nodes',
    warnings,
  };
}

async function connected<T>(session: Session, { caller, peer, node }: Pairing, work: () => Promise<T>): Promise<T> {
  const { user, password, token, ...login } = parseLogin(peer);
  const { peer_tls_configuration: tls } = caller.settings;
  const database = quoteName(peer.database);
  const clauses = [
    `CONNECT TO VERTICA ${database}`,
    user && `USER ${quoteName(user)}`,
    // Without one, the clusters forward credentials or use mutual TLS.
    (password || !(token || login.tls.certFile)) && `PASSWORD ${quoteText(password)}`,
    `ON ${quoteText(node.host)}, ${node.port}`,
    tls && `TLS CONFIGURATION ${quoteName(tls)}`,
  ];
  await executeSecretly(session, clauses.filter(Boolean).join(' '), [password]).catch((error) => {
    if (!(error instanceof BulkhaulError)) throw error;
    const said = error.problem.replace(/^.*?vertica:\/\/\S+( was lost)?: /, '');
    throw new BulkhaulError(`${caller.shown} cannot connect to ${node.host}:${node.port}: ${said}`, {
      code: 'peer_refused',
      side: error.side,
      remedy: 'Give the address by which it reaches the other cluster with --peer-address, or leave --method out',
      retryable: error.retryable,
    });
  });
  const result = await work();
  await session.execute('COMMIT');
  await session.execute(`DISCONNECT ${database}`);
  return result;
}

/** The database's name takes the place that a namespace would have. */
function remoteName({ peer }: Pairing, table: QualifiedName, plan: Plan): string {
  if (namespaceOf(table) === undefined)
    return `${quoteTable({ ...table, catalog: peer.database })} (${nameList(plan.columns)})`;
  throw usageError(
    `Through CONNECT, ${showTable(table)} cannot be named, since it is outside the default namespace`,
    'Use --method server with a --work-schema in the default namespace, or leave --method out',
  );
}

/** `source` is a session of the source. */
export function exportRows(source: Session, offer: OfferedRows, pairing: Pairing, table: QualifiedName, plan: Plan) {
  return connected(source, pairing, () =>
    offer.begin(source, (query) => source.execute(`EXPORT TO VERTICA ${remoteName(pairing, table, plan)} AS ${query}`)),
  );
}

/** The rows' count and sums of their hashes, each small enough not to overflow. */
function digestOf(table: QualifiedName, { columns }: Plan): string {
  const sums = Array.from({ length: Math.ceil(columns.length / HASH_ARGUMENTS) }, (_, at) => {
    const some = columns.slice(at * HASH_ARGUMENTS, (at + 1) * HASH_ARGUMENTS);
    return `SUM(MOD(HASH(${nameList(some)}), 16777213))`;
  });
  return `SELECT COUNT(*), ${sums.join(', ')} FROM ${quoteTable(table)}`;
}

/**
 * Only the target sees the rows of a pull. It cannot be told which epoch to read, and the address may lead it to another
 * cluster, even to itself. So the rows must be ones that the source had meanwhile.
 */
export async function importRows(
  sessions: { source: Session; target: Session },
  from: QualifiedName,
  pairing: Pairing,
  into: QualifiedName,
  plan: Plan,
  clauses: string,
): Promise<number> {
  const { source, target } = sessions;
  const digestAt = async (epoch: number) => (await source.query(`AT EPOCH ${epoch} ${digestOf(from, plan)}`)).flat();
  const first = await latestEpoch(source);
  const expected = await digestAt(first);
  const copy = `COPY ${quoteTable(into)} (${nameList(plan.columns)}) FROM VERTICA ${remoteName(pairing, from, plan)}`;
  const loaded = await connected(target, pairing, () => target.execute(`${copy} ${clauses}`));
  const found = (await target.query(digestOf(into, plan))).join();
  if (found === expected.join()) return loaded;
  const last = Math.min(await latestEpoch(source), first + EPOCHS_TRIED);
  for (let epoch = first + 1; epoch <= last; epoch++) {
    const digest = await digestAt(epoch).catch((error) => (isExpiry(error) ? undefined : Promise.reject(error)));
    if (digest?.join() === found) return loaded;
  }
  const had = Number(expected[0]);
  throw targetError(
    'count_mismatch',
    `The target fetched ${formatCount(loaded)} rows where the source had ${had === loaded ? 'as many, but with different values' : formatCount(had)}`,
    'Nothing was published: check --peer-address, or use --method server for a table that is being written to',
  );
}
