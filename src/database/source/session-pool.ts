// For databases whose snapshot cannot pass between sessions: several that each hold the same one, lent out in turn.

import { BulkhaulError } from '../../core/errors.js';
import { snapshotLost } from '../../core/guards.js';
import type { Batch } from '../../spi/batch.js';
import type { Snapshot } from '../../spi/plan.js';
import type { Session } from '../../spi/session.js';
import { closeAll, type Pinned, type Stream } from './snapshot.js';

const ENDED = 'a session that held it has ended';

interface Pooling<S> {
  stream: Stream<S>;
  /** Whether a session still holds its snapshot after a statement failed so. */
  survives?(error: unknown): boolean;
  /** Other tables come after the one that is reading, so the last session outlives a read that is given up. */
  shared?: boolean;
}

export class SessionPool<S extends Session> {
  private readonly live: Set<S>;
  private readonly lent = new Set<S>();
  private readonly waiting: (() => void)[] = [];
  private closed = false;

  constructor(
    sessions: S[],
    private readonly pooling: Pooling<S>,
  ) {
    this.live = new Set(sessions);
  }

  /** Waits until a session is free, or the `only` one that will do, and lends up to `streams`. */
  async lend(streams: number, about: Omit<Snapshot, 'kind'>, only?: S): Promise<Pinned> {
    const sessions = await this.take(streams, only);
    if (sessions.length === 0) throw snapshotLost(ENDED);
    return this.loanOf(sessions, about);
  }

  /** Waits for a session to work on. Gives undefined once none is left. */
  async borrow<T>(work: (session: S) => Promise<T>): Promise<{ answer: T } | undefined> {
    for (;;) {
      const [session] = await this.take(1);
      if (!session) return undefined;
      try {
        return { answer: await work(session) };
      } catch (error) {
        if (!(error instanceof BulkhaulError && error.retryable) || this.pooling.survives?.(error)) throw error;
        await this.drop(session);
      } finally {
        await this.takeBack([session]);
      }
    }
  }

  /** Those that are lent are closed when they come back. */
  async close(): Promise<void> {
    this.closed = true;
    await this.takeBack([...this.live].filter((session) => !this.lent.has(session)));
  }

  /** Gives none where none will ever be free. */
  private async take(most: number, only?: S): Promise<S[]> {
    for (;;) {
      const fit = [...this.live].filter((session) => !only || session === only);
      if (fit.length === 0 || this.closed) return [];
      const free = fit.filter((session) => !this.lent.has(session)).slice(-most);
      for (const session of free) this.lent.add(session);
      if (free.length > 0) return free;
      await new Promise<void>((resolve) => this.waiting.push(resolve));
    }
  }

  private loanOf(sessions: S[], about: Omit<Snapshot, 'kind'>): Pinned {
    const idle = [...sessions];
    return {
      snapshot: { kind: 'sessions', ...about },
      streams: sessions.length,
      read: (sql, columns, signal, native) =>
        this.read(idle, signal, (session) => this.pooling.stream(session, sql, columns, native)),
      release: () => this.takeBack(sessions),
    };
  }

  private async *read(idle: S[], signal: AbortSignal, start: (session: S) => AsyncIterable<Batch>) {
    signal.throwIfAborted();
    const session = idle.pop();
    if (!session) throw snapshotLost(ENDED);
    const batches = start(session)[Symbol.asyncIterator]();
    const isNeeded = () => !!this.pooling.shared && !this.closed && this.live.size === 1 && this.live.has(session);
    const stop = () => void (isNeeded() || this.drop(session));
    let state: 'reading' | 'ended' | 'broken' = 'reading';
    const next = async () => {
      try {
        const { done, value } = await batches.next();
        if (done) state = 'ended';
        return value as Batch | undefined;
      } catch (error) {
        state = this.pooling.survives?.(error) ? 'ended' : 'broken';
        throw error;
      }
    };
    const is = (wanted: typeof state) => state === wanted;
    signal.addEventListener('abort', stop);
    try {
      for (let batch = await next(); batch; batch = await next()) yield batch;
    } finally {
      signal.removeEventListener('abort', stop);
      while (is('reading') && isNeeded()) await next().catch(() => {});
      if (is('ended') && this.live.has(session)) idle.push(session);
      else await Promise.all([batches.return?.(), this.drop(session)]);
    }
  }

  private drop(session: S): Promise<void> {
    this.live.delete(session);
    return session.close();
  }

  private async takeBack(sessions: S[]): Promise<void> {
    for (const session of sessions) this.lent.delete(session);
    for (const wake of this.waiting.splice(0)) wake();
    if (this.closed || !this.pooling.shared) await closeAll(sessions);
  }
}
