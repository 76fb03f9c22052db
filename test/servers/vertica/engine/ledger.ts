// What the statements would have cost a real cluster.
import { fromBytes } from '../bytes.js';
import type { Table } from './catalog.js';

export interface Costs {
  /** Each counts once, however many projections hold it, and whether or not it was committed. */
  rowsWritten: number;
  deleteMarkers: number;
  /** The most that any one of its projections has had at a time. */
  containers: number;
  /** Reads of its rows, other than of the first alone. */
  scans: number;
}

const none = (): Costs => ({ rowsWritten: 0, deleteMarkers: 0, containers: 0, scans: 0 });

export class Ledger {
  catalogChanges = 0;
  /** For each MERGE, whether it had the form that gets the optimized plan. */
  merges: boolean[] = [];
  /** Each table that was analysed, with the range of partitions where it had one. */
  analysed: string[][] = [];
  private readonly costs = new Map<Table, Costs>();

  /** For the simulator to add to. */
  account(table: Table): Costs {
    if (!this.costs.has(table)) this.costs.set(table, none());
    return this.costs.get(table) as Costs;
  }

  /** Of the tables whose last name is this one, or matches. Containers are those of the one that had most. */
  of(name: string | RegExp): Costs {
    const matches = (own: string) => (typeof name === 'string' ? own === name : name.test(own));
    const all = [...this.costs].flatMap(([table, costs]) => (matches(fromBytes(table.name)) ? costs : []));
    return all.reduce(
      (sum, each) => ({
        rowsWritten: sum.rowsWritten + each.rowsWritten,
        deleteMarkers: sum.deleteMarkers + each.deleteMarkers,
        containers: Math.max(sum.containers, each.containers),
        scans: sum.scans + each.scans,
      }),
      none(),
    );
  }

  clear(): void {
    this.costs.clear();
    Object.assign(this, { catalogChanges: 0, merges: [], analysed: [] });
  }
}
