import { existsSync, realpathSync } from 'node:fs';
import { totalmem } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { BulkhaulError, messageOf, type Side } from '../../core/errors.js';
import { fileStamp } from '../../core/file-stamp.js';
import type { LocalAddress } from '../../spi/address.js';

/** Unless it is limited, DuckDB's memory grows with the data. */
const MEMORY_LIMIT = 256e6;
const DEFAULTS = { memory_limit: `${MEMORY_LIMIT}B`, autoinstall_known_extensions: 'false' };

interface Shared {
  users: Set<DuckFile>;
  memoryLimit?: number;
  claimed?: Set<string>;
  open?: { instance: Promise<DuckDBInstance>; writable: boolean } | undefined;
}

/** A second instance on one path would miss the commits of the first, so all users of a file share one. */
const files = new Map<string, Shared>();

/** What follows `:memory:` names a database that is apart from the others. */
const inMemory = (path: string) => path.startsWith(':memory:');

function realPath(path: string): string {
  if (existsSync(path)) return realpathSync(path);
  const full = resolve(path);
  return full === dirname(full) ? full : join(realPath(dirname(full)), basename(full));
}

/** One user's hold on a DuckDB file. It is opened on first use, read-only unless some holder writes. */
export class DuckFile {
  private readonly path: string;
  private readonly shared: Shared;

  constructor(
    private readonly address: LocalAddress,
    private readonly side: Side,
    private readonly writes: boolean,
  ) {
    this.path = inMemory(address.path) ? address.path : realPath(address.path);
    this.shared = files.get(this.path) ?? { users: new Set() };
    files.set(this.path, this.shared);
    this.shared.users.add(this);
  }

  async instance(): Promise<DuckDBInstance> {
    const { shared, path } = this;
    if (inMemory(path) && this.side === 'target')
      throw this.error('an in-memory database would vanish with the run', 'Name a file');
    if (this.side === 'source' && !inMemory(path) && !existsSync(path))
      throw this.error('there is no such file', 'Check the path');
    if (!shared.open) {
      const users = [...shared.users];
      const writable = users.some((user) => user.writes);
      const settings = Object.assign({}, DEFAULTS, ...users.map((user) => user.address.settings));
      // A dry run plans against an empty database rather than create the file.
      const instance = writable
        ? DuckDBInstance.create(path, settings)
        : existsSync(path)
          ? DuckDBInstance.create(path, { ...settings, access_mode: 'READ_ONLY' })
          : DuckDBInstance.create(':memory:', settings);
      shared.open = { instance, writable };
    }
    if (this.writes && !shared.open.writable)
      throw this.error('another copy is reading it', 'Run this copy again when that one has finished');
    return shared.open.instance.catch((error) => {
      const locked = /lock/i.test(messageOf(error));
      throw this.error(messageOf(error), locked ? 'Close the other program that has it open' : 'Check the address');
    });
  }

  /** Changes when the file does. Undefined where this process writes to it, or there is none. */
  stamp(): string | undefined {
    if (this.shared.open?.writable || !existsSync(this.path)) return undefined;
    return [this.path, `${this.path}.wal`].map(fileStamp).join();
  }

  /** The tables that a load in this process has claimed. No other process can have the file open. */
  get claimed(): Set<string> {
    this.shared.claimed ??= new Set();
    return this.shared.claimed;
  }

  get memoryLimit(): number {
    return this.shared.memoryLimit ?? MEMORY_LIMIT;
  }

  /** The new limit, where work of this size needs a higher one and the user has set none. */
  raiseMemoryLimit(needed: number): number | undefined {
    const { shared } = this;
    const limit = Math.ceil(Math.min(needed, totalmem() / 2));
    if (limit <= this.memoryLimit) return undefined;
    if ([...shared.users].some((user) => user.address.settings.memory_limit)) return undefined;
    shared.memoryLimit = limit;
    return limit;
  }

  async release(): Promise<void> {
    const { shared } = this;
    // Waiting comes first, so that no new holder can arrive between the last one's leaving and the close.
    const instance = await shared.open?.instance.catch(() => undefined);
    shared.users.delete(this);
    if (shared.users.size > 0) return;
    files.delete(this.path);
    instance?.closeSync();
  }

  private error(problem: string, remedy: string): BulkhaulError {
    const { side, address } = this;
    return new BulkhaulError(`Cannot open ${address.shown}: ${problem}`, { code: 'connect_failed', side, remedy });
  }
}
