import { fold, sameName } from '../bytes.js';
import { SqlError } from '../errors.js';
import type { Quirk } from '../quirks.js';
import type { Epoch } from '../sql/ast.js';
import { preciseNow } from '../types/calendar.js';
import type { Version } from '../versions.js';
import type { Logins } from '../wire/logins.js';
import { Catalog, DEFAULT_NAMESPACE, type Table } from './catalog.js';
import { Ledger } from './ledger.js';
import { Locks } from './locks.js';
import type { User } from './rights.js';
import type { Session } from './session.js';
import type { Store } from './store.js';

export interface DatabaseOptions {
  name: string;
  superuser: User;
  version: Version;
  wosBytes: number;
  lockTimeoutMs: number;
  /** What the catalogue says of each node, which need not be where it listens. */
  nodeAddresses: string[];
  oauthToken?: string;
  resourcePools: string[];
  internodeTls: boolean;
  importExportTlsMode: string;
  quirks: Quirk[];
  locale: string;
  isolation: string;
  searchPath: string[];
  idleTimeoutMs?: number;
  subclusters?: string[];
  logins: Logins;
  clientCa?: string | Buffer;
}

export interface Node {
  index: number;
  name: string;
  address: string;
  up: boolean;
  subcluster?: string;
}

export interface LoadStream {
  session: Session;
  name: string;
  table: Table;
  executing: boolean;
  accepted: number;
  rejected: number;
}

/** The state that all sessions share. */
export class Database {
  readonly catalog = new Catalog(
    (name) => sameName(name, this.options.name) || (this.hasNamespaces && sameName(name, DEFAULT_NAMESPACE)),
  );
  readonly locks = new Locks();
  readonly ledger = new Ledger();
  readonly sessions = new Set<Session>();
  readonly users = new Map<string, User>();
  /** The rights that were given WITH GRANT OPTION, which is only shown. */
  readonly grantOptions = new Set<string>();
  readonly nodes: Node[];
  readonly loadStreams: LoadStream[] = [];
  readonly startedAt = preciseNow();
  currentEpoch = 1;
  ahmEpoch = 0;

  constructor(
    readonly options: DatabaseOptions,
    readonly store: Store,
  ) {
    this.users.set(fold(options.superuser.name), options.superuser);
    this.nodes = options.nodeAddresses.map((address, index) => ({
      index,
      name: `v_${fold(options.name)}_node${String(index + 1).padStart(4, '0')}`,
      address,
      up: true,
      subcluster: options.subclusters?.[index],
    }));
  }

  get hasNamespaces(): boolean {
    return this.options.version.namespaces && Boolean(this.options.subclusters);
  }

  has(quirk: Quirk): boolean {
    return this.options.quirks.includes(quirk);
  }

  advanceAhm(): void {
    this.ahmEpoch = this.currentEpoch - 1;
  }

  readableEpoch(epoch: Epoch | undefined): number | undefined {
    if (epoch === undefined) return undefined;
    if (epoch === 'latest') return this.currentEpoch - 1;
    if (epoch < this.ahmEpoch) {
      // Guess: this code and number, from the vendor's list of errors. A real server may report an epoch out of range
      // instead.
      throw new SqlError('22V21', "Can't run historical queries at epochs prior to the Ancient History Mark", 2318);
    }
    if (epoch >= this.currentEpoch)
      throw new SqlError('22V21', 'Epoch specified is not in historical epoch range', 3184);
    return epoch;
  }
}
