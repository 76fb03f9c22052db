// A login costs more than all the statements of a small table, so a run keeps its connections between uses.

import type { Session } from './session.js';

/** Too short for an idle timeout to strike, or for another client to miss the connection. */
const KEEP_MS = 1000;
/** After a longer rest, a connection must answer before it is lent. */
const TRUST_MS = 50;
const PATIENCE_MS = 2000;

export interface Reusable extends Session {
  /** After each use: ends its transaction and gives up what it holds. False where that cannot be had for certain. */
  reset(): Promise<boolean>;
  /** Before another table has it, and after a rest: makes it as it was after its login, which shows that it is alive. */
  renew(rested: boolean): Promise<unknown>;
  readonly channel: { socket: { readableEnded: boolean; destroyed: boolean } };
}

interface ConnectionRequest<S> {
  /** The server and the login. */
  place: string;
  /** The same for connections that can stand in for each other. Without it, a new one is opened and not kept. */
  kind: string | undefined;
  /** Stands for the table that asks. */
  user: object;
  open(signal: AbortSignal): Promise<S>;
}

interface Connection<S extends Reusable = Reusable> extends Omit<ConnectionRequest<S>, 'open'> {
  session: S;
  /** The session was opened with its signal, which outlasts that of any one use. */
  life: AbortController;
  generation: number;
  rest?: { since: number; timer: NodeJS.Timeout };
}

export class ConnectionPool {
  /** The oldest first. */
  private readonly idle: Connection[] = [];
  private readonly closing = new Set<Promise<void>>();
  /** Those that are lent, idle or set aside. */
  private count = 0;
  private generation = 0;
  /** What the catalogue has said that holds for all tables, until the pool is cleared. */
  readonly answers = new Map<string, unknown>();

  /** Idle connections give way so that there are no more than `most` in all. It never makes anyone wait for one. */
  constructor(private readonly most = Infinity) {}

  /** Closing the session gives its connection back. */
  async lend<S extends Reusable>(wanted: ConnectionRequest<S>, signal?: AbortSignal): Promise<S> {
    for (;;) {
      signal?.throwIfAborted();
      const fit = this.idle.filter(({ kind }) => kind === wanted.kind);
      const kept = fit.findLast(({ user }) => user === wanted.user) ?? fit[0];
      if (!kept) return this.open(wanted, signal);
      const rested = this.wake(kept) >= TRUST_MS;
      const isTrusted = !rested && kept.user === wanted.user;
      kept.user = wanted.user;
      const unlink = link(signal, kept.life);
      const { socket } = kept.session.channel;
      const isOpen = !socket.destroyed && !socket.readableEnded;
      if (isOpen && (isTrusted || (await inTime(kept, kept.session.renew(rested)))))
        return this.loanOf(kept as Connection<S>, unlink);
      unlink();
      await this.drop(kept);
    }
  }

  idleAt(place: string): number {
    return this.idle.filter((each) => each.place === place).length;
  }

  /** Leaves room, while `work` runs, for sessions that do not come from here. */
  async beside<T>(sessions: number, work: () => Promise<T>): Promise<T> {
    this.count += sessions;
    try {
      await this.makeRoom();
      return await work();
    } finally {
      this.count -= sessions;
    }
  }

  /** Closes the idle connections, and the others when they come back. */
  async clear(): Promise<void> {
    this.generation++;
    this.answers.clear();
    for (const each of [...this.idle]) void this.drop(each);
    await Promise.all(this.closing);
  }

  private async open<S extends Reusable>(
    { open, place, kind, user }: ConnectionRequest<S>,
    signal?: AbortSignal,
  ): Promise<S> {
    const [life, { generation }] = [new AbortController(), this];
    const unlink = link(signal, life);
    this.count++;
    try {
      await this.makeRoom();
      const session = await open(life.signal).catch(async (error) => {
        // The server may have a limit, of which an idle connection takes the last.
        const inTheWay = this.idle.filter((each) => each.place === place);
        if (inTheWay.length === 0 || life.signal.aborted || !error?.retryable) throw error;
        await Promise.all(inTheWay.map((each) => this.drop(each)));
        return open(life.signal);
      });
      return this.loanOf({ place, kind, user, session, life, generation }, unlink);
    } catch (error) {
      unlink();
      this.count--;
      throw error;
    }
  }

  private async makeRoom(): Promise<void> {
    while (this.count > this.most && this.idle[0]) void this.drop(this.idle[0]);
    await Promise.all(this.closing);
  }

  /** Whoever still has it after closing it cannot reach the connection's next user. */
  private loanOf<S extends Reusable>(connection: Connection<S>, unlink: () => void): S {
    let returned: Promise<void> | undefined;
    const close = () => (returned ??= this.takeBack(connection).finally(unlink));
    return new Proxy(connection.session, {
      get(session, key) {
        if (key === 'close') return close;
        const member = Reflect.get(session, key);
        if (typeof member !== 'function') return member;
        // One that is not kept has its own words for being closed.
        return returned && !connection.life.signal.aborted ? refuse : member.bind(session);
      },
    });
  }

  private async takeBack(connection: Connection): Promise<void> {
    const { session, kind, life, generation } = connection;
    const isWanted = () => generation === this.generation && this.count <= this.most && !life.signal.aborted;
    if (!kind || !isWanted() || !(await inTime(connection, session.reset())) || !isWanted())
      return this.drop(connection);
    connection.rest = { since: performance.now(), timer: setTimeout(() => void this.drop(connection), KEEP_MS) };
    this.idle.push(connection);
  }

  /** Gives how long it was idle. */
  private wake(connection: Connection): number {
    clearTimeout(connection.rest?.timer);
    this.idle.splice(this.idle.indexOf(connection), 1);
    return performance.now() - Number(connection.rest?.since);
  }

  private drop(connection: Connection): Promise<void> {
    if (this.idle.includes(connection)) this.wake(connection);
    this.count--;
    const closed: Promise<void> = connection.session.close().finally(() => this.closing.delete(closed));
    connection.life.abort();
    this.closing.add(closed);
    return closed;
  }
}

function refuse(): never {
  throw new Error('The session was used after it was closed');
}

/** Gives the function that undoes it. */
function link(signal: AbortSignal | undefined, life: AbortController): () => void {
  const forward = () => life.abort(signal?.reason);
  signal?.addEventListener('abort', forward);
  return () => signal?.removeEventListener('abort', forward);
}

/** False where the answer is false, fails or comes too late. */
async function inTime({ life }: Connection, answer: Promise<unknown>): Promise<boolean> {
  const timer = setTimeout(() => life.abort(), PATIENCE_MS);
  const given = await answer.catch(() => false);
  clearTimeout(timer);
  return given !== false && !life.signal.aborted;
}
