// What a source tells a target whose server could fetch the rows itself. It holds secrets, so no plan does.
import type { Address } from './address.js';
import type { QualifiedName } from './plan.js';
import type { Session } from './session.js';

export type Offer = OfferedRows | OfferedFiles;

export interface OfferedRows {
  kind: 'rows';
  address: Address;
  /** The target is the same database, under the same login. */
  local: boolean;
  /** Present where every row of one table is wanted. */
  wholeTable: QualifiedName | undefined;
  connect(signal: AbortSignal): Promise<Session>;
  /** Begins a transaction on a session of the source's database, in which `work` runs the chunk's query. */
  begin<T>(session: Session, work: (query: string) => Promise<T>): Promise<T>;
}

/** A path or glob that only the target's server can read. */
export interface OfferedFiles {
  kind: 'files';
  path: string;
}
