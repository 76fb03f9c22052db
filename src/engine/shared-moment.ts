import { BulkhaulError, codeOf, sourceError } from '../core/errors.js';
import { MOMENT_REPLACED, SNAPSHOT_LOST } from '../core/guards.js';
import { openDatabaseAt } from '../database/connector.js';
import { type Moment, type Seat, type SourceDatabase, withSession } from '../database/database.js';
import { selectionResolver } from '../database/source/resolve.js';
import type { Part } from '../database/source/snapshot.js';
import type { ConnectionPool } from '../spi/connection-pool.js';
import type { Opening } from '../spi/connector.js';
import type { Position } from '../spi/cursor.js';
import { isIncremental } from '../spi/options.js';
import type { Session } from '../spi/session.js';
import { DEFAULT_CAP, defaultParallel, type SessionCap } from '../spi/sessions.js';
import { withConnectors } from './open.js';
import type { TableSpec } from './table-spec.js';

const REPLACEMENTS = 2;

const replaced = (problem: string) => sourceError(MOMENT_REPLACED, problem);

export interface Setting {
  signal: AbortSignal;
  cap: SessionCap | undefined;
  pool?: ConnectionPool;
  /** Warns in the name of one of these tables. */
  warn(specs: TableSpec[], message: string): void;
  /** An embedded database must be opened for writing by its first user. */
  written: boolean;
}

/**
 * The snapshot of the tables that read one source. While none of them is read to its end, a lost snapshot is
 * replaced for all. After that, a table that cannot have it fails.
 */
export class SharedMoment {
  private readonly unread: Set<TableSpec>;
  private readonly read = new Set<TableSpec>();
  private current: Promise<Moment> | undefined;
  private replacements = 0;
  private readonly positions = new Map<TableSpec, Promise<Position | undefined>>();

  constructor(
    private readonly specs: TableSpec[],
    private readonly setting: Setting,
  ) {
    this.unread = new Set(specs);
  }

  /** Takes the snapshot within the cap. A failure shows again when a table enters. */
  async prepare(): Promise<void> {
    const { cap } = this.setting;
    const share = await cap?.take(this.streams + 1);
    if (this.unread.size > 0) await this.moment().catch(() => {});
    share?.keep(0);
  }

  /** Before each plan of a table. */
  async enter(spec: TableSpec): Promise<Seat> {
    this.read.delete(spec);
    this.unread.add(spec);
    if (!this.current && this.read.size > 0) throw this.lost("The source's snapshot has already been released");
    const taking = this.moment();
    const moment = await taking;
    const checkCurrent = () => {
      if (this.current !== taking) throw replaced("The source's snapshot was lost for another table");
    };
    return {
      tables: this.specs.length,
      position: this.positions.get(spec),
      borrow: moment.borrow,
      join: async (database, request) => {
        checkCurrent();
        try {
          return await moment.join(database, request);
        } catch (error) {
          checkCurrent();
          if (codeOf(error) !== SNAPSHOT_LOST || request.saved) throw error;
          const { problem } = error as BulkhaulError;
          if (this.read.size > 0 || this.replacements++ >= REPLACEMENTS) throw this.lost(problem);
          await this.release();
          throw replaced(problem);
        }
      },
      confirm: async () => {
        if (this.read.has(spec)) return;
        checkCurrent();
        this.read.add(spec);
        await this.leave(spec, true);
      },
    };
  }

  /** `lasting` says that what the table has read is, or may yet be, published. */
  async leave(spec: TableSpec, lasting: boolean): Promise<void> {
    if (!lasting) this.read.delete(spec);
    this.unread.delete(spec);
    if (this.unread.size === 0) await this.release();
  }

  private lost(problem: string): BulkhaulError {
    const [first] = this.read;
    const details = { code: 'moment_lost', side: 'source' } as const;
    if (!first) {
      const remedy = 'Run when the source is quieter, or give each table its own snapshot with --snapshot-scope table';
      return new BulkhaulError(problem, { ...details, remedy });
    }
    return new BulkhaulError(
      `${problem}. A new snapshot would not match ${first.placement.name}, which was read from the old one`,
      {
        ...details,
        remedy:
          'Start a new run to read all tables from one snapshot. If they may differ, resume this run, or use --snapshot-scope table',
      },
    );
  }

  /** Sessions that must begin together get a third of the cap, which leaves room for their writers. */
  private get streams(): number {
    const wanted = this.specs.reduce((sum, { options }) => sum + (options.parallel ?? defaultParallel()), 0);
    return Math.max(Math.min(wanted, Math.floor((this.specs[0]?.placement.cap ?? DEFAULT_CAP) / 3)), 1);
  }

  private moment(): Promise<Moment> {
    this.current ??= this.take().catch((error) => {
      this.current = undefined;
      throw error;
    });
    return this.current;
  }

  private async release(): Promise<void> {
    const { current } = this;
    this.current = undefined;
    await (await current?.catch(() => undefined))?.release();
  }

  private async take(): Promise<Moment> {
    const { signal, cap, pool, written } = this.setting;
    const specs = [...this.unread];
    const { addresses, options } = specs[0] as TableSpec;
    const warn = (message: string) => this.setting.warn(specs, message);
    const database = await openDatabaseAt({ address: addresses.source, options, warn, pool }, 'source', {
      writes: written,
    });
    try {
      for (const spec of specs)
        if (isIncremental(spec.options)) await this.beforeSnapshot(spec, { signal, warn, pool });
      const moment = await this.share(database, specs);
      cap?.hold(moment.sessions);
      return {
        sessions: moment.sessions,
        join: (...given) => moment.join(...given),
        borrow: moment.borrow,
        async release() {
          await moment.release();
          await database.close?.();
          cap?.hold(-moment.sessions);
        },
      };
    } catch (error) {
      await database.close?.();
      throw error;
    }
  }

  /** A position taken after the snapshot would pass what committed in between. Its failure is the table's, when planned. */
  private async beforeSnapshot(spec: TableSpec, link: Pick<Opening, 'signal' | 'warn' | 'pool'>): Promise<void> {
    const position = withConnectors(spec, link, async (source, target) =>
      source.position?.(async (table) => target.checkpoint?.(table, spec.cursorKey)),
    );
    this.positions.set(spec, position);
    await Promise.allSettled([position]);
  }

  private async share(database: SourceDatabase, specs: TableSpec[]): Promise<Moment> {
    const { signal } = this.setting;
    // Its own way of pinning says why it has none.
    if (!database.share) return { sessions: 0, join: (own, request) => own.pin(request), release: async () => {} };
    const capacity = await withSession(database, signal, async (session) => database.capacity?.(session));
    const room = Math.max(Math.floor((capacity?.freeSessions ?? Infinity) / 3), 1);
    async function parts(session: Session): Promise<Part[]> {
      const found: Part[] = [];
      for (const { options } of specs) {
        try {
          found.push(await selectionResolver(database, options)(session));
        } catch (error) {
          if (!(error instanceof BulkhaulError) || error.retryable) throw error;
        }
      }
      return found;
    }
    return database.share({ parts, streams: Math.min(this.streams, room), signal });
  }
}
