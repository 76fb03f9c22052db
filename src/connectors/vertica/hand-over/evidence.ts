// Whether a hand-over took effect, as the tables show it. Other sessions may have written to the target since.

import type { Column } from '../../../core/columns.js';
import type { LandingEvidence } from '../../../database/column-store.js';
import { queryValue } from '../../../database/database.js';
import { quoteName, quoteTable, sqlFile } from '../../../database/sql/quoting.js';
import { ifRefused } from '../../../database/wire/server-errors.js';
import type { QualifiedName } from '../../../spi/plan.js';
import type { Session } from '../../../spi/session.js';
import { findTables, tableId } from '../catalogue.js';
import { HASH_ARGUMENTS } from '../types.js';

const WITNESSES = 32;

function hashOf(values: string[]): string {
  if (values.length <= HASH_ARGUMENTS) return `HASH(${values.join(', ')})`;
  const groups = Array.from({ length: Math.ceil(values.length / HASH_ARGUMENTS) }, (_, at) =>
    values.slice(at * HASH_ARGUMENTS, (at + 1) * HASH_ARGUMENTS),
  );
  return hashOf(groups.map(hashOf));
}

/** Nothing says that HASH tells NULL from zero, or sees the blanks at the end of a string. */
function rowHash(columns: Column[]): string {
  const parts = columns.flatMap(({ name, type: { kind } }) => {
    const size = kind === 'text' || kind === 'binary' ? `OCTET_LENGTH(${quoteName(name)})` : '0';
    return [quoteName(name), `CASE WHEN ${quoteName(name)} IS NULL THEN -1 ELSE ${size} END`];
  });
  return `COALESCE(${hashOf(parts)}, 0)`;
}

/** In the table's own order, so that a hash is the same whoever takes it. Undefined where the user sees no such table. */
async function columnsOf(session: Session, { schema, name }: QualifiedName): Promise<Column[] | undefined> {
  return (await findTables(session, name)).find((table) => table.schema.toLowerCase() === schema.toLowerCase())
    ?.columns;
}

export const countRows = async (session: Session, from: string) =>
  Number(await queryValue(session, `SELECT COUNT(*) FROM ${from}`));

/** A swap leaves the old rows in staging. If those have the same digest, a second swap changes nothing. */
export async function digestOf(session: Session, staging: QualifiedName): Promise<string> {
  const columns = (await columnsOf(session, staging)) ?? [];
  const sums = [16_777_213, 16_777_199].map((prime) => `SUM(MOD(bulkhaul_hash, ${prime}))`).join(', ');
  const hashes = `SELECT ${rowHash(columns)} AS bulkhaul_hash FROM ${quoteTable(staging)}`;
  return (await session.query(`SELECT COUNT(*), ${sums} FROM (${hashes}) AS hashes`)).join();
}

/**
 * COPY_TABLE leaves staging as it was, so a few of its rows stand witness: this counts the rows of a table that equal
 * them. The join on the first sort column lets the server skip the rest of that table.
 */
export async function countWitnesses(session: Session, table: QualifiedName, staging: QualifiedName) {
  const columns = (await columnsOf(session, staging)) ?? [];
  const facts = await session.query(sqlFile('vertica/storage.sql', { schema: staging.schema, name: staging.name }));
  const sorted = facts.flatMap(([fact, name]) => (fact === 'sort' ? columns.filter((each) => each.name === name) : []));
  const lead = sorted.find(({ type }) => type.kind !== 'float');
  const hashed = (from: QualifiedName) =>
    `SELECT ${rowHash(columns)} AS bulkhaul_hash, ${lead ? quoteName(lead.name) : 0} AS bulkhaul_lead FROM ${quoteTable(from)}`;
  const witnesses = `SELECT DISTINCT * FROM (${hashed(staging)} ORDER BY 1, 2 LIMIT ${WITNESSES}) AS lowest`;
  const sql = `SELECT COUNT(*) FROM (${hashed(table)}) AS stored JOIN (${witnesses}) AS witnesses
    ON stored.bulkhaul_lead <=> witnesses.bulkhaul_lead AND stored.bulkhaul_hash = witnesses.bulkhaul_hash`;
  return Number(await queryValue(session, sql));
}

async function readOff(
  session: Session,
  evidence: LandingEvidence,
  target: QualifiedName,
): Promise<boolean | undefined> {
  const { by, staging, before, after } = evidence;
  const id = await tableId(session, target);
  if (by === 'rename' || !id) return !!id && id === after;
  if (!(await columnsOf(session, staging))) return undefined;
  if (by === 'swap-partitions') return (await digestOf(session, staging)) !== before;
  if (by === 'move-partitions') {
    const left = String(await countRows(session, quoteTable(staging)));
    return left === after ? true : left === before ? false : undefined;
  }
  const witnesses = String(await countWitnesses(session, target, staging));
  if (witnesses === after) return true;
  // The witnesses may also have come and been changed since, but then the table has more rows than it had.
  const rows = await countRows(session, quoteTable(target));
  return rows === 0 || (witnesses === before && rows === evidence.rows) ? false : undefined;
}

export const hasLanded = (session: Session, evidence: LandingEvidence, target: QualifiedName) =>
  readOff(session, evidence, target).catch(ifRefused);
