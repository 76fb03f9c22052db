// A statement that waits for a lock says nothing, so another session asks the server why.

import type { Socket } from 'node:net';
import type { Column } from '../../core/columns.js';
import type { Session } from '../../spi/session.js';
import type { Server } from './server-errors.js';

/** The seconds of silence after which we ask. From then on, once a minute. */
const ASK_AT = [3, 15];
const PATIENCE_MS = 5000;

interface Watched extends Session {
  readonly channel: { socket: Socket };
  /** Whether a statement is running. */
  readonly busy: boolean;
  /** That of its present user. */
  readonly server: Server;
}

/** Describes those in the way of a session, as far as the user may see them. Undefined where it waits for no lock. */
export type Holders<S> = (asking: Session, waiting: S) => Promise<string[] | undefined>;

/** Gives a `connect` whose sessions warn when they wait for a lock. The questions take one more session, in turn. */
export function tellingOfLocks<S extends Watched>(
  connect: (signal?: AbortSignal, reading?: Column[]) => Promise<S>,
  { shown, warn }: Server,
  holders: Holders<S>,
): typeof connect {
  if (!warn) return connect;
  const told = new WeakMap<Server, Set<string>>();
  let turn = Promise.resolve();

  async function ask(waiting: S, signal: AbortSignal): Promise<void> {
    const asking = await connect(AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]));
    const found = await holders(asking, waiting).finally(() => asking.close());
    const who = found?.join('; ') || 'a session that this user cannot see';
    const { server } = waiting;
    const known = told.get(server) ?? new Set();
    if (!found || known.has(who) || signal.aborted) return;
    told.set(server, known.add(who));
    server.warn?.(`Waiting for a lock in ${shown}, held by ${who}.`);
  }

  return async (...given) => {
    const session = await connect(...given);
    const { socket } = session.channel;
    const ended = new AbortController();
    let [seconds, bytes] = [0, 0];
    const timer = setInterval(() => {
      const now = socket.bytesRead + socket.bytesWritten;
      seconds = session.busy && now === bytes && !socket.isPaused() ? seconds + 1 : 0;
      bytes = now;
      if (!ASK_AT.includes(seconds) && (seconds === 0 || seconds % 60 !== 0)) return;
      // A question that fails, as on a server with no session to spare, changes nothing for the load.
      turn = turn.then(() => ask(session, ended.signal)).catch(() => {});
    }, 1000).unref();
    socket.once('close', () => {
      clearInterval(timer);
      ended.abort();
    });
    return session;
  };
}

/** Leaves out the details that the server did not give. */
export function describeHolder(who: string, details: Record<string, string | null | undefined>): string {
  const known = Object.entries(details).flatMap(([what, value]) => (value ? `${what} ${value}` : []));
  return known.length > 0 ? `${who} (${known.join(', ')})` : who;
}
