// What sorted, segmented storage asks of a load, and the ways in which it can take one without writing it again.

import { createHash } from 'node:crypto';
import type { Column } from '../core/columns.js';
import type { Options } from '../spi/options.js';
import type { Plan, Publishing, QualifiedName, TableName } from '../spi/plan.js';
import type { Changes } from '../spi/report.js';
import type { Session } from '../spi/session.js';
import type { Incoming } from '../spi/target.js';
import type { Table } from './table.js';

/** The least and the greatest key of some partitions, as text. */
export type PartitionRange = [min: string, max: string];

/** A load that is being planned. */
export interface Arrival {
  description: Incoming;
  options: Options;
  target: QualifiedName;
  existing: Table | undefined;
  /** As the table names them. */
  columns: Column[];
  /** Selects the rows that it replaces, where those are not all. */
  slice: string | undefined;
  /** Why the staged rows cannot go into the table just as they are. */
  obstacle: string | undefined;
}

/** What shows afterwards whether a statement that commits by itself took effect. Plain JSON, with no value of a row. */
export interface LandingEvidence {
  by: Publishing['by'];
  staging: QualifiedName;
  /** What a query of the connector's gave before the statement, and where that is known, what it gives after. */
  before: string;
  after?: string | undefined;
  /** How many rows the target had, where `before` alone is too little to go by. */
  rows?: number | undefined;
  /** Of a swap for a slice: how many rows were to leave the target, and a digest of the slice. */
  outgoing?: { rows: number; slice: string } | undefined;
}

/** A slice may hold secrets, and be longer than an entry of the log. */
export const sliceDigest = (slice: string) => createHash('sha256').update(slice).digest('hex').slice(0, 32);

/** A load that is staged in the target's shape. */
export interface Parcel {
  publishing: Publishing;
  tables: { target: QualifiedName; staging: QualifiedName; finished: QualifiedName };
  existing: Table;
  columns: Column[];
  /** How many rows come, and how many they replace. */
  count: number;
  replaced: number;
  slice: string | undefined;
}

export interface HandOver {
  /** It may commit by itself, and must not be repeated. */
  sql: string;
  evidence: LandingEvidence;
  /** The id that the target has afterwards, where it is another. */
  tableId?: string | undefined;
}

export interface HandOvers<S extends Session> {
  /** Chooses how to publish. Throws where `--publish` asks for a way that cannot be had. */
  plan(session: S, arrival: Arrival): Promise<{ publishing: Publishing; mostChunks: number }>;
  /** Whether so few rows are better written again. */
  isSmall(volume: { rows: number; bytes: number }): boolean;
  /** Creates staging in the target's shape. */
  createTwin(session: S, tables: Parcel['tables']): Promise<void>;
  /** Changes nothing that a reader of the target sees. Gives the reason where the rows cannot be handed over. */
  prepare(session: S, parcel: Parcel): Promise<HandOver | string>;
  /** Undefined where the target does not show it. */
  hasLanded(session: S, evidence: LandingEvidence, target: QualifiedName): Promise<boolean | undefined>;
  /** Returns only when no other session has a label that starts so. */
  awaitEnded(session: S, label: string): Promise<void>;
}

export interface ColumnStore<S extends Session = Session> {
  /** Readies a new table for parallel loads, of all its columns unless some are named. */
  createProjection(session: S, table: TableName, columns?: Column[]): Promise<void>;
  /** What follows INSERT, or the AS of CREATE TABLE, in a statement that writes the plan's rows. */
  hint(session: S, plan: Plan): Promise<string>;
  /** Aggregates over staging that show whether the server understood our encoding, each with its column's name. */
  audits(columns: Column[]): { name: string; sql: string }[];
  handOver: HandOvers<S>;
  /**
   * Moves a table beside `standIn`, whose name is free, with the rights that a table created there would have.
   * False where it must stay.
   */
  moveToSchema(session: S, table: QualifiedName, standIn: QualifiedName): Promise<boolean>;
  /** The partitions of so many staged rows, where the upkeep will ask for them. */
  touched(
    session: S,
    staging: QualifiedName,
    publishing: Publishing,
    rows: number,
  ): Promise<PartitionRange | undefined>;
  afterPublish(table: QualifiedName, plan: Plan, published: Upkeep, signal: AbortSignal): Promise<void>;
}

/** What is known of a publish. Where an earlier process made it, that may be only its rows. */
export interface Upkeep {
  rows: number;
  changes?: Changes | undefined;
  touched?: PartitionRange | undefined;
}
