// Tells which of the held rows an earlier load has exported, by the rules of an append to a table.

import { mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type Column, isDated } from '../../core/columns.js';
import { type BulkhaulError, excerpt, targetError } from '../../core/errors.js';
import { totalRows } from '../../core/guards.js';
import { makePrivateFolder } from '../../core/private-files.js';
import { ByteSink } from '../../csv/bytes.js';
import { rowsOf } from '../../csv/fields.js';
import { recordStarts } from '../../csv/records.js';
import { BATCH_BYTES, type Batch } from '../../spi/batch.js';
import type { Sameness } from '../../spi/cursor.js';
import { writing } from '../disk.js';
import { fileGone } from '../stores/store.js';
import { CHECK_AT, DIGEST_BYTES, type DigestFile, GROUP_AT, type Identity, RowDigester } from './digests.js';
import type { BatchEntry } from './log.js';
import { Piles } from './piles.js';
import type { Sorted, Sorting } from './sorter.js';
import { type Piece, readPiece } from './spool.js';

/** In a pile, a held row's digest has its number in place of the ordinal, and every digest is followed by its flags. */
const RECORD_BYTES = DIGEST_BYTES + 1;
const [HELD, MATCHED, UNKNOWN, UNREAD, NO_CURSOR] = [1, 2, 4, 8, 16];

interface Judging extends Pick<Sorting, 'places' | 'isBelow'> {
  root: string;
  columns: Column[];
  identity: Identity;
  /** The key is `--key`, and not the source's own. */
  keyGiven: boolean;
  sameness: Sameness;
}

/** The rows that share a key and cursor, or without a key a cursor. */
interface Peers {
  matched: number;
  /** Those that were exported, and those that are held, that have no equal on the other side. */
  old: number;
  held: number;
}

export class Judge {
  /** How many of the held rows were exported before. */
  known = 0;
  readonly rows: number;
  private readonly held: Piece[];
  /** A bit for each held row. */
  private readonly isKnown: Uint8Array;
  private readonly lowest: number;
  private readonly nulls: boolean;

  constructor(
    private readonly judging: Judging,
    sorted: Sorted[],
  ) {
    this.held = sorted.flatMap(({ held }) => held);
    this.rows = totalRows(this.held);
    this.isKnown = new Uint8Array(Math.ceil(this.rows / 8));
    this.lowest = sorted.reduce((least, { lowest }) => Math.min(least, lowest ?? Infinity), Infinity);
    this.nulls = sorted.some(({ nulls }) => nulls);
  }

  /** Throws where a changed row cannot be told from a new one. */
  async judge(loads: BatchEntry[]): Promise<this> {
    const byIdentity = new Map<string, DigestFile[]>();
    // The newest come first, since they know the most columns.
    for (const { identity, digests } of loads.toReversed()) {
      const near = digests.filter(({ top }) => (top === null ? this.nulls : top >= this.lowest));
      const key = JSON.stringify(identity);
      if (near.length > 0) byIdentity.set(key, [...(byIdentity.get(key) ?? []), ...near]);
    }
    if (byIdentity.size === 0) return this;
    const { scratch } = this.judging.places.held;
    await writing(scratch, async () => {
      makePrivateFolder(scratch);
      const folder = await mkdtemp(join(scratch, 'piles-'));
      try {
        // Equal rows are paired off under every identity, before any is taken for a changed one.
        const rounds: [Identity, Piles][] = [];
        for (const [key, files] of byIdentity) {
          const identity: Identity = JSON.parse(key);
          rounds.push([identity, await this.matchEqual(identity, files, join(folder, String(rounds.length)))]);
        }
        for (const [identity, piles] of rounds) await this.matchChanged(identity, piles);
      } finally {
        await rm(folder, { recursive: true, force: true });
      }
    });
    return this;
  }

  /** The held rows that were exported before, or the others. */
  async *batches(known: boolean): AsyncGenerator<Batch> {
    const sink = new ByteSink(BATCH_BYTES);
    let [number, rows] = [0, 0];
    for await (const bytes of this.heldPieces()) {
      const starts = recordStarts(bytes);
      for (let row = 1; row < starts.length; row++) {
        if (this.has(number++) !== known) continue;
        sink.copy(bytes, starts[row - 1], starts[row]);
        rows++;
        if (sink.length < BATCH_BYTES) continue;
        yield { bytes: sink.take(), rows };
        rows = 0;
      }
    }
    if (rows > 0) yield { bytes: sink.take(), rows };
  }

  /** Pairs off equal rows, as multisets. Gives what is left of both sides, and the pairs, in piles by their group. */
  private async matchEqual(identity: Identity, files: DigestFile[], prefix: string): Promise<Piles> {
    const records = totalRows(files) + this.rows;
    const [byCheck, byGroup] = ['rows', 'groups'].map((name) => new Piles(prefix + name, RECORD_BYTES, records)) as [
      Piles,
      Piles,
    ];
    await this.dealOld(files, byCheck);
    await this.dealHeld(identity, byCheck);
    const keyless = identity.key.length === 0;
    const narrower = this.judging.columns.some(({ name, audit }) => !audit && !identity.columns.includes(name));
    const between = () => byGroup.flushIfFull();
    for await (const scan of byCheck.each()) {
      const copies = new Map<string, number>();
      const keyAt = (bytes: Buffer, at: number) => bytes.toString('latin1', at + GROUP_AT, at + DIGEST_BYTES);
      let doubt: [row: number, Doubt] | undefined;
      await scan((bytes, at) => {
        const [key, flags] = [keyAt(bytes, at), bytes[at + DIGEST_BYTES] as number];
        const left = copies.get(key);
        if (!(flags & HELD)) return void copies.set(key, (left ?? 0) + 1);
        const number = bytes.readDoubleLE(at);
        if (left && !this.has(number)) {
          if (keyless && flags & UNREAD) doubt ??= [number, 'shared'];
          copies.set(key, left - 1);
          this.mark(number);
        } else if (left === 0 && narrower && !this.has(number)) {
          doubt ??= [number, 'columns'];
        }
        bytes[at + DIGEST_BYTES] = this.has(number) ? flags | MATCHED : flags;
        byGroup.add(bytes, at, GROUP_AT);
      }, between);
      if (doubt) throw await this.refusal(identity, ...doubt);
      await scan((bytes, at) => {
        if ((bytes[at + DIGEST_BYTES] as number) & HELD) return;
        const key = keyAt(bytes, at);
        const left = copies.get(key);
        if (!left) return;
        copies.set(key, left - 1);
        byGroup.add(bytes, at, GROUP_AT);
      }, between);
    }
    return byGroup;
  }

  /** A held row that differs from an exported one of its group is that row changed, or else it cannot be told. */
  private async matchChanged(identity: Identity, piles: Piles): Promise<void> {
    const { keyGiven, sameness } = this.judging;
    for await (const scan of piles.each()) {
      const groups = new Map<string, Peers>();
      const peersAt = (bytes: Buffer, at: number) => {
        const key = bytes.toString('latin1', at + GROUP_AT, at + CHECK_AT);
        const peers = groups.get(key) ?? { matched: 0, old: 0, held: 0 };
        groups.set(key, peers);
        return peers;
      };
      const isOpen = (bytes: Buffer, at: number) =>
        !((bytes[at + DIGEST_BYTES] as number) & MATCHED) && !this.has(bytes.readDoubleLE(at));
      await scan((bytes, at) => {
        const isHeld = (bytes[at + DIGEST_BYTES] as number) & HELD;
        peersAt(bytes, at)[isHeld ? (isOpen(bytes, at) ? 'held' : 'matched') : 'old']++;
      });
      let doubt: number | undefined;
      await scan((bytes, at) => {
        const flags = bytes[at + DIGEST_BYTES] as number;
        if (!(flags & HELD) || !isOpen(bytes, at)) return;
        const { matched, old, held } = peersAt(bytes, at);
        if (old === 0) return;
        // A source that has a key reads a row without its neighbours, so it may only seem to be alone.
        const same =
          identity.key.length > 0
            ? held <= old && ((keyGiven && !sameness.reused) || !(flags & UNKNOWN))
            : matched + old + held === 2 && !(flags & (UNKNOWN | NO_CURSOR)) && !sameness.key;
        if (same) this.mark(bytes.readDoubleLE(at));
        else doubt ??= bytes.readDoubleLE(at);
      });
      if (doubt !== undefined) throw await this.refusal(identity, doubt, 'changed');
    }
  }

  private async dealOld(files: DigestFile[], piles: Piles): Promise<void> {
    const place = this.judging.places.digests;
    const record = Buffer.alloc(RECORD_BYTES);
    for (const file of files) {
      const bytes = await readPiece(place, file);
      if (!bytes)
        throw targetError(
          'bad_log',
          `${place.folder + file.name} is missing or damaged, so it is not known which rows were exported`,
          'Nothing was published: restore it, or export to another folder',
        );
      for (let at = 0; at < bytes.length; at += DIGEST_BYTES) {
        if (file.top !== null && bytes.readDoubleLE(at) < this.lowest) continue;
        bytes.copy(record, 0, at, at + DIGEST_BYTES);
        piles.add(record, 0, CHECK_AT);
      }
      await piles.flushIfFull();
    }
  }

  private async dealHeld(identity: Identity, piles: Piles): Promise<void> {
    const { columns, sameness, isBelow, root } = this.judging;
    const { known, shared } = sameness;
    const lost = identity.key.find((name) => !columns.some((column) => column.name === name));
    if (lost !== undefined)
      throw targetError(
        'rows_ambiguous',
        `${root} recognises exported rows by the column "${lost}", which this load lacks`,
        'Nothing was published: export that column too, or use another folder',
      );
    const [row, sink] = [new RowDigester(columns, identity), new ByteSink(RECORD_BYTES)];
    const isPast = (limit: string | undefined) =>
      limit === undefined || (row.cursor !== null && isBelow(limit, row.cursor));
    let number = 0;
    for await (const bytes of this.heldPieces()) {
      for (row.open(bytes); row.next(); ) {
        sink.length = 0;
        row.digest(sink);
        sink.bytes.writeDoubleLE(number++, 0);
        const unread = shared && isPast(shared.above) ? UNREAD : 0;
        sink.byte(HELD | unread | (isPast(known) ? UNKNOWN : 0) | (row.cursor === null ? NO_CURSOR : 0));
        piles.add(sink.bytes, 0, CHECK_AT);
      }
      await piles.flushIfFull();
    }
  }

  private async *heldPieces(): AsyncGenerator<Buffer> {
    const place = this.judging.places.held;
    for (const piece of this.held) {
      place.signal.throwIfAborted();
      const bytes = await readPiece(place, piece);
      if (!bytes) throw fileGone(place.folder + piece.name);
      yield bytes;
    }
  }

  private has(number: number): boolean {
    return !!((this.isKnown[Math.floor(number / 8)] as number) & (1 << (number % 8)));
  }

  private mark(number: number): void {
    const at = Math.floor(number / 8);
    this.isKnown[at] = (this.isKnown[at] as number) | (1 << (number % 8));
    this.known++;
  }

  private async refusal({ key, cursor }: Identity, number: number, doubt: Doubt): Promise<BulkhaulError> {
    const { root, columns, sameness } = this.judging;
    if (doubt === 'shared')
      return targetError(
        'rows_ambiguous',
        `${root} has had rows from another source that equal new rows of this one`,
        'Nothing was published: if the source has only moved, give its last cursor with --cursor-from once. Otherwise export each source to a folder of its own',
      );
    const values = await this.valuesOf(number);
    const row = [...key, cursor]
      .map((name) => [name, values[columns.findIndex((column) => column.name === name)]])
      .map(([name, value]) => `${name} = ${typeof value === 'string' ? excerpt(value) : 'NULL'}`)
      .join(', ');
    const remedy = `Nothing was published: export to another folder${key.length > 0 ? '' : ' with --key'}, or pass such rows over with --cursor-from`;
    if (sameness.reused && !isDated((columns.find(({ name }) => name === cursor) as Column).type))
      return targetError(
        'cursor_went_back',
        `The cursor of the source has gone back, as after a restore, and its row with ${row} is not the one that ${root} was given`,
        remedy,
      );
    const problem =
      doubt === 'columns'
        ? `With ${row}, the source has more rows than ${root} was given, and the columns exported then do not show which of them are new`
        : `With ${row}, the source has other rows than ${root} was given, and nothing tells a changed row from a new one`;
    return targetError('rows_ambiguous', problem, remedy);
  }

  private async valuesOf(number: number): Promise<(string | null)[]> {
    let left = number;
    for await (const bytes of this.heldPieces())
      for (const values of rowsOf({ bytes, rows: 0 })) if (left-- === 0) return values;
    return [];
  }
}

type Doubt = 'shared' | 'columns' | 'changed';
