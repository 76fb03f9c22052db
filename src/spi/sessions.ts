import { availableParallelism } from 'node:os';
import { usageError } from '../core/errors.js';
import { plural } from '../core/units.js';
import type { Options } from './options.js';
import type { Capacity, Demand } from './plan.js';

/** Two streams overlap waiting even on one core; each costs some 25 MB, and four keep the main thread busy. */
export function defaultParallel(): number {
  return Math.min(Math.max(availableParallelism(), 2), 4);
}

/** A reader and a writer for each stream, the claim on the target, and the holders of a snapshot. */
export const sessionsFor = (streams: number, holders: number) => 2 * streams + 1 + holders;

/** How many streams fit in these sessions, where `each` stream takes so many and `beside` more are held. */
export const streamsWithin = (sessions = Infinity, beside = 2, each = 2) => Math.floor((sessions - beside) / each);

/**
 * Counts a snapshot's holder, a reader and a writer together, so that a holder never takes the session that
 * its own chunks are waiting for.
 */
export class SessionBudget {
  private readonly servers: Capacity[];

  constructor(
    private readonly source: Capacity | undefined,
    private readonly holders: number,
    private readonly demand: Demand,
    private readonly options: Options,
  ) {
    this.servers = [source, demand.capacity].flatMap((capacity) => capacity ?? []);
    const unsplit = this.servers.length + this.owners;
    if ((options.maxSessions ?? Infinity) < unsplit) throw this.tooFew(unsplit);
  }

  /** A target on a server keeps one session for its claim. */
  private get owners(): number {
    return this.demand.capacity ? 1 : 0;
  }

  /** How many chunks to run at a time. It is 0 where there is no room for a holder beside one stream. */
  streams(): number {
    const { options, demand, servers } = this;
    const allowed = streamsWithin(options.maxSessions, this.holders + this.owners, Math.max(servers.length, 1));
    const wanted = options.parallel ?? Math.min(demand.oneStream ? 1 : defaultParallel(), ...servers.map(this.room));
    return Math.max(Math.min(demand.ordered ? Math.min(wanted, 1) : wanted, allowed), 0);
  }

  tooFew(needed = this.holders + this.owners + this.servers.length): Error {
    const limit = (this.options.maxSessions ?? Infinity) < needed ? '--max-sessions allows' : 'the server has free';
    return usageError(
      `This copy needs ${plural(needed, 'session')}, which is more than ${limit}`,
      'Allow more sessions, or use --split none',
    );
  }

  warnings(parallel: number): string[] {
    const distinct = this.servers.filter(
      ({ server }, at) => this.servers.findIndex((each) => each.server === server) === at,
    );
    return distinct.flatMap((capacity) => {
      const { server, cores = Infinity } = capacity;
      const room = Math.max(this.room(capacity), 1);
      if (parallel <= Math.min(room, cores)) return [];
      const has = room < cores ? `free sessions for ${room}` : plural(cores, 'core');
      return `${parallel} streams run at a time, but ${server} has ${has}. Lower --parallel to ${Math.min(room, cores)}.`;
    });
  }

  /** How many streams a server's free sessions are enough for. */
  private readonly room = ({ server, freeSessions = Infinity }: Capacity): number => {
    const holders =
      (server === this.source?.server ? this.holders : 0) + (server === this.demand.capacity?.server ? 1 : 0);
    return Math.floor((freeSessions - holders) / this.servers.filter((each) => each.server === server).length);
  };
}

/** Enough for a few small tables at a time, or two large ones. */
export const DEFAULT_CAP = 20;

/** Sessions that are taken from a cap. */
export interface Share {
  readonly count: number;
  /** Gives back all but so many. */
  keep(count: number): void;
}

/** The sessions that the tables of one run share. Those that wait are served in turn. */
export class SessionCap {
  private readonly waiting: (() => boolean)[] = [];
  private taken = 0;
  private held = 0;

  constructor(private readonly most: number) {}

  /** Waits for as many as are wanted, or all that there are. */
  take(wanted: number): Promise<Share> {
    return new Promise((resolve) => {
      this.waiting.push(() => {
        // Snapshots wait for their tables, so they must leave room for one.
        const all = Math.max(this.most - this.held, Math.min(this.most, sessionsFor(1, 0)));
        const count = Math.min(wanted, all);
        const keep = (kept: number) => {
          const freed = Math.max(share.count - kept, 0);
          share.count -= freed;
          this.give(freed);
        };
        const share = { count, keep };
        if (this.taken + count > all) return false;
        this.taken += count;
        resolve(share);
        return true;
      });
      this.give(0);
    });
  }

  private give(count: number): void {
    this.taken -= count;
    while (this.waiting[0]?.()) this.waiting.shift();
  }

  /** Sets sessions aside for a snapshot that outlasts its tables. A negative number gives them back. */
  hold(count: number): void {
    this.held += count;
    this.give(0);
  }
}
