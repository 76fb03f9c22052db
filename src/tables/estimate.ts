import { type Column, mostBytes } from '../core/columns.js';
import type { Volume } from '../core/plan.js';
import type { Session } from '../core/session.js';
import { type Selection, select } from '../statements/selection.js';
import { queryValue, type SourceDatabase } from './database.js';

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
    const sql = `${select(selection, database.dialect.selectList(columns))} LIMIT ${SAMPLE_ROWS}`;
    for await (const { rows, bytes } of database.stream(session, sql, columns)) {
      sample.rows += rows;
      sample.bytes += bytes.length;
      if (sample.bytes > SAMPLE_BYTES) break;
    }
    if (sample.rows < SAMPLE_ROWS && sample.bytes <= SAMPLE_BYTES) return sample;
    await session.close();
    session = await connect();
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
