import { requireColumn } from '../../../core/column-names.js';
import { type Column, findNamed } from '../../../core/columns.js';
import { remembered } from '../../../core/promises.js';
import { pickFields, rowsOf } from '../../../csv/fields.js';
import { byLastField } from '../../../csv/records.js';
import { ColumnTypes, textColumn } from '../../../files/source/column-types.js';
import { rewriteValues } from '../../../files/source/local-values.js';
import type { Batch, ReadAttempt } from '../../../spi/batch.js';
import type { Start } from '../../../spi/cursor.js';
import type { Options } from '../../../spi/options.js';
import {
  type Chunk,
  type Chunking,
  type Delivery,
  oneChunk,
  type Precedence,
  type ReadPlan,
  rankOf,
  type Warned,
} from '../../../spi/plan.js';
import type { Checkpoint, Source, SourceDescription } from '../../../spi/source.js';
import { withGivenTypes } from '../../../values/given-types.js';
import { findTable } from '../../catalogue.js';
import { type TargetDatabase, withSession } from '../../database.js';
import { parseTableName, quoteTable, showTable } from '../../sql/quoting.js';
import { lacksRawColumns, RAW_COLUMNS, winningRows } from '../../sql/raw.js';
import { type Selection, select, subquery } from '../../sql/selection.js';
import { Ledger } from '../../target/ledger.js';
import { estimateVolume } from '../estimate.js';
import { Reader } from '../reader.js';
import { checkRowSecurity } from '../row-security.js';
import { ONE_STATEMENT } from '../snapshot.js';
import { mayBeRespelled } from './key-spellings.js';

interface RawRows {
  selection: Selection;
  table: string;
  own: Column[];
  meta: Column[];
  key: Column[];
  semicolons: boolean;
  /** When files were corrected to no rows, which no row of the table shows. */
  emptiedAt: string[];
}

/** The rows that win in a raw table, read back as a file's fields would be, so that each value is checked. */
export class RawSource implements Source {
  private readonly reader: Reader;
  private readonly find = remembered(() => this.inspect());
  private types: ColumnTypes | undefined;
  private precedence: Precedence | undefined;

  constructor(
    private readonly database: TargetDatabase,
    private readonly options: Options,
    private readonly signal: AbortSignal,
  ) {
    this.reader = new Reader(database, signal);
  }

  async describe(checkpoint?: Checkpoint, start?: Start): Promise<SourceDescription> {
    const { database, options, signal } = this;
    const { selection, table, own, meta, semicolons, emptiedAt } = await this.find();
    const { dialect } = database;
    const loadedAt = meta[3] as Column;
    const name = dialect.quote(loadedAt.name);
    const since = start?.everything ? undefined : (await checkpoint?.(undefined))?.cursor;
    let next = since;
    for await (const [latest] of this.reader.sorted(`SELECT MAX(${name}) AS ${name} FROM ${table}`, [loadedAt]))
      next = latest ? [latest, ...emptiedAt].sort().at(-1) : next;
    const filter = since && `${name} > ${dialect.literal(since, loadedAt)}`;
    const columns = withGivenTypes(
      own.map((column) => textColumn(column.name)),
      options,
    );
    this.precedence = await this.precedenceFor(filter);
    const merged = this.precedence?.merged;
    const all = (some: Column[]) => this.batches(some, merged ? `(${filter}) OR (${merged})` : filter, signal);
    const types = new ColumnTypes({ all, starts: all, semicolons }, options);
    this.types = types;
    return {
      columns,
      ofFiles: true,
      increment: { since, from: since, next },
      filter,
      volume: await estimateVolume(database, { ...selection, filter }, own, signal, true),
      ...types.measuring(columns),
    };
  }

  async adapt(columns: Column[], targets: Column[]): Promise<Warned<{ columns: Column[] }>> {
    return (await this.types?.adapt(columns, targets)) ?? { columns, warnings: [] };
  }

  async split(): Promise<Warned<Chunking>> {
    const { table } = await this.find();
    const warnings = await checkRowSecurity(this.database, [`SELECT * FROM ${table}`], this.options, this.signal);
    const snapshot = { kind: 'statement', reason: ONE_STATEMENT } as const;
    const split = oneChunk("a key's rows must be ranked together");
    return { split, snapshot, parallel: 1, precedence: this.precedence, warnings };
  }

  async join(): Promise<void> {}

  async *read(
    { columns, filter, precedence }: ReadPlan,
    _chunk: Chunk,
    { signal }: ReadAttempt,
  ): AsyncGenerator<Batch> {
    const [file, date] = (await this.find()).meta as [Column, Column];
    const { audit } = this.options;
    const read = [...columns, ...(audit ? [file] : []), ...(precedence ? [date] : [])];
    for (const part of precedence?.merged ? [filter, precedence.merged] : [filter]) {
      for await (const batch of this.batches(read, part, signal)) {
        const ranked = precedence ? byLastField(batch, (day) => ({ rank: rankOf(day, part === filter) })) : [batch];
        const named = audit ? ranked.flatMap((each) => byLastField(each, (name) => ({ file: name }))) : ranked;
        yield* named.map((each) => rewriteValues(each, columns));
      }
    }
  }

  async close(): Promise<void> {
    await this.database.close?.();
  }

  /** Where new rows may meet newer ones under another spelling of their key, the typed keys must be ranked again. */
  private async precedenceFor(filter: string | undefined): Promise<Precedence | undefined> {
    const { selection, table, meta, key } = await this.find();
    const { dialect } = selection;
    const date = meta[1] as Column;
    const name = dialect.quote(date.name);
    const days: (string | null | undefined)[] = [];
    const ends = [
      select({ ...selection, filter }, `MIN(${name}) AS ${name}`),
      `SELECT MAX(${name}) AS ${name} FROM ${table}`,
    ];
    for (const sql of ends) for await (const [day] of this.reader.sorted(sql, [date])) days.push(day);
    const [oldest, newest] = days;
    if (!oldest || oldest === newest) return undefined;
    const merged = filter && `NOT (${filter}) AND ${name} > ${dialect.literal(oldest, date)}`;
    const keys = this.batches(key, merged && `(${filter}) OR (${merged})`, this.signal);
    return (await mayBeRespelled(keys)) ? { merged } : undefined;
  }

  private async *batches(wanted: Column[], filter: string | undefined, signal: AbortSignal): AsyncGenerator<Batch> {
    const { selection, own, meta } = await this.find();
    const columns = [
      ...wanted.map((column) => (meta.includes(column) ? column : requireColumn(own, column.name, '--raw-table'))),
      meta[0],
      meta[2],
    ] as Column[];
    const sql = select({ ...selection, filter }, selection.dialect.selectList(columns));
    for await (const batch of this.reader.read(sql, columns, signal)) {
      const place = (row: number) => {
        const [file, number] = [
          ...rowsOf({
            ...batch,
            bytes: pickFields(batch.bytes, [wanted.length, wanted.length + 1], (at) => at === row),
          }),
        ].flat();
        return `${file}, row ${number}`;
      };
      const origin = { file: String(this.options.rawTable), lines: [...Array(batch.rows).keys()], place };
      yield { ...batch, bytes: pickFields(batch.bytes, [...wanted.keys()]), origin };
    }
  }

  private async inspect(): Promise<RawRows> {
    const { database, options } = this;
    const { dialect } = database;
    const name = parseTableName(String(options.rawTable), '--raw-table', !!database.inNamespace);
    const { table, meta, deliveries } = await withSession(database, this.signal, async (session) => {
      const table = await findTable(database, session, name, false);
      const meta = RAW_COLUMNS.flatMap((column) => findNamed(table?.columns ?? [], column.name) ?? []);
      if (!table || meta.length < RAW_COLUMNS.length) throw lacksRawColumns(showTable(name));
      const { deliveries } = await new Ledger(database, table, options.workSchema ?? table.schema).read(session);
      return { table, meta, deliveries };
    });
    const own = table.columns.filter((column) => !meta.includes(column));
    const namesOf = (columns: Column[]) => columns.map((column) => column.name);
    const key = (options.key ?? []).map((each) => requireColumn(own, each, '--key'));
    const quoted = quoteTable(table, dialect.quote);
    const [fileName, loadedAt] = [meta[0], meta[3]] as [Column, Column];
    const times = await this.emptiedFiles(quoted, [fileName, loadedAt], deliveries);
    const emptied = [...times].map(([file, at]) => ({ file: dialect.string(file), at: dialect.literal(at, loadedAt) }));
    const raw = { quoted, columns: namesOf(own), key: namesOf(key), meta: namesOf(meta), emptied };
    const selection = { dialect, from: subquery(winningRows(raw, dialect)), columns: table.columns };
    const semicolons = deliveries.some((each) => each.semicolons);
    return { selection, table: quoted, own, meta, key, semicolons, emptiedAt: [...times.values()] };
  }

  /** The files that the log has seen later than any of their rows, with that time. One of no bytes is no version. */
  private async emptiedFiles(table: string, columns: Column[], deliveries: Delivery[]): Promise<Map<string, string>> {
    const versions = deliveries.flatMap(({ at, files }) =>
      files.flatMap(({ name, size }) => (size > 0 ? [[name, at] as const] : [])),
    );
    const latest = new Map(versions);
    const emptied = new Map<string, string>();
    if (latest.size === versions.length) return emptied;
    const [file, loaded] = columns.map(({ name }) => this.database.dialect.quote(name));
    const sql = `SELECT ${file}, MAX(${loaded}) AS ${loaded} FROM ${table} GROUP BY ${file}`;
    for await (const [name, lastRow] of this.reader.sorted(sql, columns)) {
      const at = latest.get(String(name));
      if (at && at > String(lastRow)) emptied.set(String(name), at);
    }
    return emptied;
  }
}
