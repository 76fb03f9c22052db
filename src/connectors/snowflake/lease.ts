// No lock of Snowflake's ends with the process that took it. So a run shows that it is alive with an empty table, whose
// comment it keeps changing. That needs no warehouse, and waits for no other run's lock.

import { createHash, randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { runInProgress } from '../../core/guards.js';
import { mayBeAlive, thisProcess } from '../../core/liveness.js';
import { optionalRow, queryValue, type TargetDatabase, withSession } from '../../database/database.js';
import { quoteTable, showTable, sqlFile } from '../../database/sql/quoting.js';
import { labelOf, type WorkTables } from '../../database/target/staging/work-tables.js';
import type { QualifiedName } from '../../spi/plan.js';
import { showStarting } from './catalogue.js';
import { quoteString } from './dialect.js';
import type { SnowflakeSession } from './session.js';

const TERM_MS = 60_000;
const RENEWALS_PER_TERM = 6;
const LOOKS_PER_TERM = 30;
const RELEASE_MS = 10_000;

const holderSchema = z.object({ host: z.string(), pid: z.int(), load: z.string(), termMs: z.int(), renewals: z.int() });

interface Rival extends z.infer<typeof holderSchema> {
  name: string;
}

/** SHOW does not say when a table was altered. Gives Infinity for a lease that has been dropped. */
export async function silentMs(session: SnowflakeSession, { schema, name }: QualifiedName): Promise<number> {
  return Number(
    (await queryValue(session, sqlFile('snowflake/silence.sql', { schema, name }, quoteString))) ?? Infinity,
  );
}

export class Lease {
  private readonly prefix: string;
  private readonly table: QualifiedName;
  private readonly released = new AbortController();
  private readonly evicted = new Set<string>();
  private renewals = 0;
  private renewing: Promise<void> | undefined;

  constructor(
    private readonly database: TargetDatabase<SnowflakeSession>,
    private readonly tables: Pick<WorkTables, 'id' | 'target' | 'workSchema'>,
    private readonly holder = { ...thisProcess(), termMs: TERM_MS },
  ) {
    const { target, workSchema } = tables;
    this.prefix = `bulkhaul_staging_lease_${createHash('sha256').update(showTable(target)).digest('hex').slice(0, 16)}_`;
    this.table = { ...target, schema: workSchema, name: this.prefix + randomBytes(4).toString('hex') };
  }

  /** For a run that knows of no other in its own process. Of two that start together, the earlier lease wins. */
  async take(session: SnowflakeSession, signal: AbortSignal): Promise<void> {
    this.renewing = this.renew();
    await session.execute(`CREATE TRANSIENT TABLE ${quoteTable(this.table)} (unused INT) COMMENT = ${this.comment()}`);
    const first = await this.earlier(session);
    for (let rivals = first; rivals[0]; rivals = await this.earlier(session)) {
      const [rival] = rivals;
      const local = rival.host === this.holder.host;
      const dead = !mayBeAlive(rival) || (local && rival.pid === this.holder.pid);
      if (dead || (await silentMs(session, { ...this.table, name: rival.name })) > rival.termMs) {
        await this.evict(session, rival);
      } else if (local || rival.renewals !== first.find(({ name }) => name === rival.name)?.renewals) {
        throw runInProgress(showTable(this.tables.target));
      } else {
        // On another machine, only its next renewal or the end of its term tells.
        await sleep(rival.termMs / LOOKS_PER_TERM, undefined, { signal });
      }
    }
  }

  /** A lease that cannot be dropped runs out by itself. */
  async release(): Promise<void> {
    this.released.abort();
    await this.renewing;
    await this.urgently(`DROP TABLE IF EXISTS ${quoteTable(this.table)}`, AbortSignal.timeout(RELEASE_MS));
  }

  private comment(): string {
    const { tables, holder, renewals } = this;
    return quoteString(JSON.stringify({ ...holder, load: tables.id, renewals }));
  }

  /** Only a new session is sure to see other runs' leases, and afterwards what they have logged and staged. */
  private async earlier(session: SnowflakeSession): Promise<Rival[]> {
    const { prefix, table } = this;
    session.catchUp();
    const leases = (await showStarting(session, table.schema, prefix)).toSorted((a, b) =>
      `${a.created_on} ${a.name}` < `${b.created_on} ${b.name}` ? -1 : 1,
    );
    const own = leases.findIndex(({ name }) => name === table.name);
    return leases
      .slice(0, own < 0 ? undefined : own)
      .filter(({ name }) => !this.evicted.has(String(name)))
      .map(({ name, comment }) => ({ ...holderSchema.parse(JSON.parse(String(comment))), name: String(name) }));
  }

  /** A dead run's open transaction keeps its locks for five minutes. Another role's table may not be ours to drop. */
  private async evict(session: SnowflakeSession, { name, load }: Rival): Promise<void> {
    await this.database.claims.endSessions(session, labelOf(load));
    await optionalRow(session, `DROP TABLE IF EXISTS ${quoteTable({ ...this.table, name })}`);
    this.evicted.add(name);
  }

  private async renew(): Promise<void> {
    const { signal } = this.released;
    const { termMs } = this.holder;
    while (await sleep(termMs / RENEWALS_PER_TERM, true, { signal, ref: false }).catch(() => false)) {
      this.renewals++;
      const sql = `ALTER TABLE ${quoteTable(this.table)} SET COMMENT = ${this.comment()}`;
      await this.urgently(sql, AbortSignal.any([signal, AbortSignal.timeout(termMs)]));
    }
  }

  /** A failure is no reason to stop: if another run then takes over, the log lets only one of the two publish. */
  private async urgently(sql: string, signal: AbortSignal): Promise<void> {
    await withSession(this.database, signal, (session) => {
      session.urgent = session.unread = true;
      return session.execute(sql);
    }).catch(() => {});
  }
}
