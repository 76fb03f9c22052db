import { type Column, type Extent, mostBytes } from '../../core/columns.js';
import type { Volume } from '../../spi/plan.js';
import type { Session } from '../../spi/session.js';
import { queryValue, type SourceDatabase } from '../database.js';
import { type Selection, select, selectFrom } from '../sql/selection.js';

const SAMPLE_ROWS = 1000;
const SAMPLE_BYTES = 4e6;
const TRUSTED_ROWS = 100_000;
const PATIENCE_MS = 3000;
/** A guess at a field's width, for rows that are not to leave their server. */
const USUAL_BYTES = 20;

async function countRows(database: SourceDatabase, session: Session, selection: Selection): Promise<number> {
  // A planner's small guess may be only its default for a condition that it cannot judge.
  const guess = (await database.estimateRows?.(session, select(selection, '1'))) ?? 0;
  return guess >= TRUSTED_ROWS ? guess : Number(await queryValue(session, select(selection, 'COUNT(*)')));
}

/**
 * Reads the first rows, which settles a small source exactly and gives the width of a row in a large one.
 * A source that takes long to answer is left unknown: it must not run twice for the sake of an estimate.
 */
export async function estimateVolume(
  database: SourceDatabase,
  selection: Selection,
  columns: Column[],
  signal: AbortSignal,
  mayRead: boolean,
): Promise<Volume> {
  const impatient = new AbortController();
  const connect = (reading?: Column[]) => database.connect(AbortSignal.any([signal, impatient.signal]), reading);
  let session = await connect(columns);
  const timer = setTimeout(() => impatient.abort(), PATIENCE_MS);
  try {
    if (!mayRead) {
      const rows = await countRows(database, session, selection);
      return { rows, bytes: rows * columns.reduce((sum, { type }) => sum + Math.min(mostBytes(type), USUAL_BYTES), 0) };
    }
    const sample = { rows: 0, bytes: 0 };
    const sql = `${selectFrom(selection, columns, database.dialect.selectList(columns))} LIMIT ${SAMPLE_ROWS + 1}`;
    for await (const { rows, bytes } of database.stream(session, sql, columns)) {
      sample.rows += rows;
      sample.bytes += bytes.length;
      if (sample.bytes > SAMPLE_BYTES) break;
    }
    if (sample.rows <= SAMPLE_ROWS && sample.bytes <= SAMPLE_BYTES) return sample;
    // A session that was left in the middle of its rows can do nothing more.
    if (sample.bytes > SAMPLE_BYTES) {
      await session.close();
      session = await connect();
    }
    const rows = Math.max(await countRows(database, session, selection), sample.rows);
    return { rows, bytes: Math.round((rows * sample.bytes) / sample.rows) };
  } catch (error) {
    if (impatient.signal.aborted && !signal.aborted) return {};
    throw error;
  } finally {
    clearTimeout(timer);
    await session.close();
  }
}

/** The most bytes that a value can have in an ENUM or SET whose type spells its labels. */
function spelledLabels(declared = ''): number | undefined {
  const [, kind, list] = /^(enum|set)\(('.*')\)$/is.exec(declared) ?? [];
  if (!list) return undefined;
  const lengths = [...list.matchAll(/'((?:[^']|'')*)'/g)].map(([, label = '']) => Buffer.byteLength(label));
  if (kind?.toLowerCase() === 'set') return lengths.reduce((sum, length) => sum + 1 + length);
  return lengths.reduce((longest, length) => Math.max(longest, length));
}

async function longestLabel(session: Session, { dialect }: Selection, column: Column): Promise<number | undefined> {
  const query = dialect.longestLabel?.(column);
  const found = query && (await queryValue(session, query));
  return found ? Number(found) : spelledLabels(column.declared);
}

/** An enum is known by its labels. The other columns take one pass over the selection. */
export async function measure(session: Session, selection: Selection, columns: Column[]): Promise<Extent[]> {
  const labels: (number | undefined)[] = [];
  for (const column of columns) labels.push(await longestLabel(session, selection, column));
  const aggregates = columns.map((column, at) => (labels[at] === undefined ? selection.dialect.extent(column) : []));
  const list = aggregates.flat().join(', ');
  const [row = []] = list ? await session.query(selectFrom(selection, columns, list)) : [];
  return aggregates.map(({ length }, at) => {
    const [bytes = labels[at] ?? 0, digits, scale = 0] = row.splice(0, length).map(Number);
    return digits === undefined || !Number.isFinite(digits) ? { bytes } : { bytes, number: { digits, scale } };
  });
}
