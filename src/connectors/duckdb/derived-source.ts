// `--derive` for rows that no database holds. Each batch's inputs pass through a DuckDB of the source's own.

import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { refuseWorkNames, selectColumns } from '../../core/column-names.js';
import { type Column, type DecimalType, type Extent, isUntyped } from '../../core/columns.js';
import { reconcile, totalRows } from '../../core/guards.js';
import { pickFields } from '../../csv/fields.js';
import { mapRecords, placeOf, sideBySide } from '../../csv/records.js';
import { type SourceDatabase, withSession } from '../../database/database.js';
import { derivations, derivingList, describeDerived, withDerived } from '../../database/sql/derived.js';
import { mayRead } from '../../database/sql/mentions.js';
import { quoteName } from '../../database/sql/quoting.js';
import { classifyFields } from '../../kernels/classify.js';
import type { Batch, ReadAttempt } from '../../spi/batch.js';
import type { Options } from '../../spi/options.js';
import type { Chunk, ReadPlan, Warned } from '../../spi/plan.js';
import type { Source, SourceDescription } from '../../spi/source.js';
import { askAbout, wrapSource } from '../../spi/wrapped-source.js';
import { Conformer } from '../../values/conform.js';
import { withGivenTypes } from '../../values/given-types.js';
import { openDatabase } from './database.js';
import { dialect } from './dialect.js';
import { lineExpression } from './lines.js';
import { loadSpooled } from './load.js';
import { streamLines } from './read.js';
import type { DuckSession } from './session.js';
import { declare, parseType } from './types.js';

const TABLE = { name: 'inputs' };
const SHOWN = '--derive';
/** A line of one NULL would be taken for a blank one. */
const FILLER: Column = { name: 'bulkhaul_filler', nullable: true, declared: 'VARCHAR', type: { kind: 'text' } };

const inputsOf = (columns: Column[]) => columns.find(({ derived }) => derived)?.inputs ?? [];
const keptOf = (columns: Column[]) => columns.filter(({ derived }) => !derived);
const innerOf = (columns: Column[]) => [...keptOf(columns), ...inputsOf(columns).map(({ read }) => ({ ...read }))];

/**
 * A file's column has the scale of its longest fraction, so another row could make the text of 1.5 into 1.50. Where an
 * expression gives text, each of these values keeps the scale that it is written with.
 */
function writtenDecimals(derived: Column[]): Column[] {
  if (!derived.some(({ type }) => ['text', 'json', 'binary', 'other'].includes(type.kind))) return [];
  return inputsOf(derived).flatMap(({ read, typed }) =>
    isUntyped(read) && !read.intended && typed.type.kind === 'decimal' ? typed : [],
  );
}

const heldInputs = (derived: Column[]) =>
  inputsOf(derived).map(({ typed }) =>
    writtenDecimals(derived).includes(typed) ? { ...FILLER, name: typed.name } : typed,
  );

/** The rows in groups, each with the decimals cast to its own scales. */
async function byScale(session: DuckSession, rows: string, decimals: Column[]): Promise<string[]> {
  if (decimals.length === 0) return [rows];
  const scales = decimals.map(({ name }) => `length(split_part(coalesce(${quoteName(name)}, ''), '.', 2))`);
  return (await session.query(`SELECT DISTINCT ${scales} FROM ${TABLE.name}`)).map((found) => {
    const casts = decimals.map(({ name, type }, at) => {
      const { precision = 38, scale = 0 } = (type as DecimalType).size ?? {};
      const own = Math.min(Number(found[at]), scale);
      return `CAST(${quoteName(name)} AS DECIMAL(${precision}, ${own})) AS ${quoteName(name)}`;
    });
    return `(SELECT * REPLACE (${casts}) FROM ${rows} WHERE [${scales}] = [${found}])`;
  });
}

class Derivation {
  private readonly database: SourceDatabase<DuckSession>;
  private readonly expressions: Map<string, string>;

  constructor(
    private readonly source: Source,
    private readonly options: Options,
    private readonly signal: AbortSignal,
  ) {
    this.expressions = derivations(options);
    const address = { kind: 'duckdb', path: `:memory:${randomUUID()}`, settings: { temp_directory: '' }, shown: SHOWN };
    this.database = openDatabase(address, { shown: SHOWN, side: 'source', timeoutMs: Infinity });
  }

  async describe(inner: SourceDescription): Promise<SourceDescription> {
    const { database, options, expressions } = this;
    const inputs = await this.inputs(inner);
    const described = await withSession(database, this.signal, async (session) => {
      await this.createTable(
        session,
        inputs.map(({ typed }) => typed),
      );
      return describeDerived(expressions, { from: TABLE.name, dialect }, (query) =>
        database.describeQuery(session, query),
      );
    });
    const derived = described.map((column) => ({ ...column, inputs, inferred: true }));
    const columns = selectColumns(withGivenTypes(withDerived(inner.columns, derived), options), options);
    const innerAt = (position: number) => {
      const { name, derived } = columns[position] as Column;
      return derived ? undefined : inner.columns.findIndex((column) => column.name === name);
    };
    const longest = (positions: number[]) =>
      this.longest(
        inner,
        positions.map((at) => columns[at] as Column),
      );
    const extents = async (positions: number[]) => (await longest(positions)).map((bytes): Extent => ({ bytes }));
    return {
      ...inner,
      columns,
      positional: false,
      measure: askAbout(inner.measure, innerAt, extents),
      ...(inner.lengths && { lengths: askAbout(inner.lengths, innerAt, longest) }),
    };
  }

  async adapt(columns: Column[], targets: Column[]): Promise<Warned<{ columns: Column[] }>> {
    const types = [
      ...targets.filter((_, at) => columns[at] && !columns[at].derived),
      ...inputsOf(columns).map(({ typed }) => typed),
    ];
    const { columns: adapted = innerOf(columns), warnings = [] } =
      (await this.source.adapt?.(innerOf(columns), types)) ?? {};
    const kept = keptOf(columns);
    return { columns: columns.map((column) => adapted[kept.indexOf(column)] ?? column), warnings };
  }

  async *read(plan: ReadPlan, chunk: Chunk, attempt: ReadAttempt): AsyncGenerator<Batch> {
    const { columns } = plan;
    const [kept, inputs, inner] = [keptOf(columns), inputsOf(columns), innerOf(columns)];
    const batches = this.source.read({ ...plan, columns: inner }, chunk, attempt);
    if (inputs.length === 0) return yield* batches;
    const derived = columns.filter((column) => column.derived);
    const conformer = new Conformer(inner, [...kept, ...inputs.map(({ typed }) => typed)]);
    const places = columns.map((column) =>
      column.derived ? inner.length + derived.indexOf(column) : kept.indexOf(column),
    );
    const unknown = Buffer.from(`${','.repeat(derived.length - 1)}\n`);
    const session = await this.database.connect(attempt.signal);
    try {
      await this.createTable(session, heldInputs(derived));
      let before = 0;
      for await (const batch of batches) {
        const sound = conformer.conform(batch, placeOf(batch, before, ''));
        before += batch.rows + (batch.rejects?.length ?? 0);
        const given = pickFields(sound.bytes, [...inputs.map((_, at) => kept.length + at), -1]);
        const values = await this.evaluate(session, derived, { bytes: given, rows: sound.rows });
        yield mapRecords(sound, (bytes) =>
          pickFields(sideBySide(bytes, bytes === sound.bytes ? values : unknown), places),
        );
      }
    } finally {
      await session.close();
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.source.close(), this.database.close?.()]);
  }

  /** A file's text has the type that a new table would give it. */
  private async inputs({ columns, measure }: SourceDescription): Promise<NonNullable<Column['inputs']>> {
    const sql = [...this.expressions.values()].join(', ');
    const named = columns.filter(({ name }) => mayRead(sql, name));
    refuseWorkNames([...named, ...[...this.expressions.keys()].map((name) => ({ name }))], 'Give it another name');
    // Constants need rows too.
    if (named.length === 0)
      return columns
        .slice(0, 1)
        .map((read) => ({ read, typed: { ...FILLER, name: 'unread', ...(read.declared && read) } }));
    const untyped = named.filter(isUntyped);
    const extents = untyped.length > 0 ? await measure(untyped.map((column) => columns.indexOf(column))) : [];
    const typed = named.map((column): Column => {
      const extent = extents[untyped.indexOf(column)];
      const declared = column.declared ?? declare(extent?.type ?? column.type, extent);
      return { name: column.name, nullable: true, declared, type: parseType(declared) };
    });
    const { columns: read = named } = (await this.source.adapt?.(named, typed)) ?? {};
    return read.map((column, at) => ({ read: column, typed: typed[at] as Column }));
  }

  private async createTable(session: DuckSession, inputs: Column[]): Promise<void> {
    const list = [...inputs, FILLER].map(({ name, declared }) => `${quoteName(name)} ${declared}`);
    await session.execute(`CREATE TEMP TABLE ${TABLE.name} (${list.join(', ')})`);
  }

  /** Gives a record of the derived columns for each record of their inputs. */
  private async evaluate(session: DuckSession, derived: Column[], given: Batch): Promise<Buffer> {
    const pieces: Batch[] = [];
    if (given.rows > 0) {
      await session.execute(`TRUNCATE ${TABLE.name}`);
      await loadSpooled(session, TABLE, [...heldInputs(derived), FILLER], Readable.from([given]));
      const numbered = `(SELECT *, row_number() OVER () AS bulkhaul_row FROM ${TABLE.name})`;
      const list = derivingList(derived, this.expressions, dialect);
      const groups = await byScale(session, numbered, writtenDecimals(derived));
      const rows = groups.map((group) => `SELECT ${list}, bulkhaul_row FROM ${group}`).join(' UNION ALL ');
      const sql = `SELECT ${lineExpression(derived)} FROM (${rows}) ORDER BY bulkhaul_row`;
      for await (const piece of streamLines(session, sql, derived)) pieces.push(piece);
    }
    reconcile(given.rows, totalRows(pieces), 'The expressions of --derive gave');
    return Buffer.concat(pieces.map(({ bytes }) => bytes));
  }

  /** The bytes of each derived column's longest value, which takes a pass over the rows. */
  private async longest(inner: SourceDescription, columns: Column[]): Promise<number[]> {
    const longest = columns.map(() => 0);
    if (columns.length === 0) return longest;
    const plan = { ...inner, ...(await this.source.split({ ...inner, columns: innerOf(columns) })), columns };
    for (const chunk of plan.split.chunks) {
      for await (const { bytes } of this.read(plan, chunk, { signal: this.signal })) {
        const found = classifyFields({ bytes, settings: columns.map(() => 'text') });
        for (const [at, length] of found.longest.entries()) longest[at] = Math.max(longest[at] as number, length);
      }
    }
    return longest;
  }
}

/** `source` has all of its columns, since an expression may read one that is then left out. */
export function derivingSource(source: Source, options: Options, signal: AbortSignal): Source {
  const derivation = new Derivation(source, options, signal);
  const own: Parameters<typeof wrapSource>[1] = {
    describe: async (...given) => derivation.describe(await source.describe(...given)),
    adapt: (columns, targets) => derivation.adapt(columns, targets),
    read: (...given) => derivation.read(...given),
    split({ columns, ...description }, demand) {
      const inward = (positions: number[] | undefined) =>
        positions?.map((at) => keptOf(columns).indexOf(columns[at] as Column)).filter((at) => at >= 0);
      const inner = demand && { ...demand, key: inward(demand.key), present: inward(demand.present) };
      return source.split({ ...description, columns: innerOf(columns) }, inner);
    },
  };
  return { ...wrapSource(source, own, innerOf), close: () => derivation.close() };
}
