// A flex parser rounds, drops zones and guesses in silence. So the text that it was given is held to our own rules.

import type { Column } from '../../core/columns.js';
import { type BulkhaulError, excerpt, targetError } from '../../core/errors.js';
import { rowsOf } from '../../csv/fields.js';
import { quoteName, quoteTable, quoteText } from '../../database/sql/quoting.js';
import { createTable } from '../../database/target/staging/work-tables.js';
import type { Batch } from '../../spi/batch.js';
import type { QualifiedName } from '../../spi/plan.js';
import type { Session } from '../../spi/session.js';
import { faultFinder, PAST_MICROSECONDS, TEXT } from '../../values/documents.js';
import { dialect } from './dialect.js';
import { streamRows } from './read.js';
import type { VerticaSession } from './session.js';
import { MAX_VARCHAR } from './types.js';

/** A session whose results need not fit in memory. */
export interface Streaming extends Session {
  stream(sql: string, columns: Column[]): AsyncIterable<Batch>;
}

export const streaming = (session: VerticaSession): Streaming => ({
  query: (sql) => session.query(sql),
  execute: (sql) => session.execute(sql),
  close: () => session.close(),
  stream: (sql, columns) => streamRows(session, sql, columns),
});

/** What the parser was given for a real column. */
const givenText = ({ name }: Column) => `MAPLOOKUP(__raw__, ${quoteText(name)})`;

const DAY = String.raw`\d{4}-\d\d-\d\d`;
/** A file's text lands in a column that is this much wider than the target's. */
export const WIDENING = 4;

/** The condition for a text that needs a closer look. The rest, which is nearly all, need not be fetched. */
function doubtful({ type }: Column, text: string): string | undefined {
  const has = (pattern: string) => `REGEXP_LIKE(${text}, ${quoteText(pattern)}, 'b')`;
  const unlike = (pattern: string) => `NOT ${dialect.matches(text, pattern)}`;
  const fraction = (digits = 0) => (digits > 0 ? String.raw`(\.\d{1,${digits}})?` : '');
  switch (type.kind) {
    case 'boolean':
      return unlike('[tfTF01]|true|false|TRUE|FALSE');
    case 'integer':
      return unlike(String.raw`-?\d{1,18}`);
    case 'decimal':
      return unlike(String.raw`-?\d+${fraction(type.size?.scale)}`);
    case 'float':
      return unlike(String.raw`-?[\d.]{1,15}`);
    case 'date':
      return unlike(String.raw`(?!0000)(${DAY}|\d{8})`);
    case 'time':
    case 'timetz':
    case 'timestamp':
    case 'timestamptz': {
      const day = type.kind.includes('stamp') ? `(?!0000)${DAY}[T ]` : '';
      const zone = type.kind.endsWith('tz') ? String.raw`(Z|[+-]\d\d(:\d\d)?)` : '';
      return unlike(String.raw`${day}([01]\d|2[0-3]):[0-5]\d:[0-5]\d${fraction(type.precision)}${zone}`);
    }
    case 'interval':
      return has(PAST_MICROSECONDS.source);
    case 'text': {
      // The vendor does not say that ISUTF8 takes a LONG VARCHAR, so we look at those ourselves.
      const odd = type.padded ? ' $' : Number(type.maxBytes) > MAX_VARCHAR - WIDENING && String.raw`[\x80-\xff]`;
      return `OCTET_LENGTH(${text}) > ${type.maxBytes}${odd ? ` OR ${has(odd)}` : ''}`;
    }
    default:
      return undefined;
  }
}

/** For a flex table that the server has filled from its own files. `columns` have the target's types. */
export async function checkParsed(session: Streaming, table: QualifiedName, columns: Column[]): Promise<void> {
  const checks = columns.flatMap((column) => {
    const text = givenText(column);
    const condition = doubtful(column, text);
    return condition ? { column, text, condition } : [];
  });
  if (checks.length === 0) return;
  const counts = checks.map(({ condition }) => `COUNT(CASE WHEN ${condition} THEN 1 END)`);
  const [found = []] = await session.query(`SELECT ${counts.join(', ')} FROM ${quoteTable(table)}`);
  for (const { column, text, condition } of checks.filter((_, at) => found[at] !== '0')) {
    const faultOf = faultFinder(column);
    for await (const batch of session.stream(`SELECT ${text} FROM ${quoteTable(table)} WHERE ${condition}`, [TEXT])) {
      if (batch.rejects?.length) throw refusal(column, 'a value is not UTF-8');
      for (const [value] of rowsOf(batch)) {
        const fault = faultOf(value ?? '');
        if (fault) throw refusal(column, fault);
      }
    }
  }
}

function refusal({ name, declared }: Column, problem: string): BulkhaulError {
  return targetError(
    'bad_value',
    `Column "${name}" (${declared}): ${problem}`,
    "Correct the value or the column's type, or leave --method out so that bulkhaul parses the files itself",
  );
}

// FCSVPARSER may load "" as NULL, and keeps no trace of the quotes. Only the files' own lines tell the two apart.

/** Room for the parser's largest record, were it all doubled quotes. */
const LINE = 'LONG VARCHAR(300000)';
/** The first is there to sort and segment by, which the second cannot. */
const LINE_COLUMNS = [
  { ...TEXT, name: 'unused', declared: 'INT' },
  { ...TEXT, name: 'kept', declared: LINE },
];
const LOOKS_EMPTY = String.raw`(^|,)""(,|\r?$)`;
const AFTER_WHOLE_FIELDS = /^(?:(?:"[^"]*(?:""[^"]*)*"|[^,"]*),)*""(?:,|\r?$)/;

/** A line starts a record, or else goes on with a quoted field. */
const hasEmptyString = (line: string) => AFTER_WHOLE_FIELDS.test(line) || AFTER_WHOLE_FIELDS.test(`"x${line}`);

const isText = ({ type }: Column) => type.kind === 'text';
const keptEmpty = (column: Column) =>
  `(${quoteName(column.name)} IS NOT NULL AND OCTET_LENGTH(${givenText(column)}) = 0)`;

/** The text columns that may have had an empty string made NULL. */
async function suspects(session: Streaming, table: QualifiedName, columns: Column[]): Promise<Column[]> {
  const texts = columns.filter(isText);
  if (texts.length === 0) return [];
  const kept = `COUNT(CASE WHEN ${texts.map(keptEmpty).join(' OR ')} THEN 1 END)`;
  const counts = [kept, ...texts.map(({ name }) => `COUNT(*) - COUNT(${quoteName(name)})`)];
  const [[empty, ...nulls] = []] = await session.query(`SELECT ${counts.join(', ')} FROM ${quoteTable(table)}`);
  return empty === '0' ? texts.filter((_, at) => nulls[at] !== '0') : [];
}

export const linesTable = (table: QualifiedName) => ({ ...table, name: `${table.name}_lines` });

/** `table` has been filled by a COPY `from` the files, which are read once more if it has NULL for any text. */
export async function checkEmptyStrings(
  session: Streaming,
  table: QualifiedName,
  columns: Column[],
  from: string,
): Promise<void> {
  const names = (await suspects(session, table, columns)).map(({ name }) => `"${name}"`);
  if (names.length === 0) return;
  const lines = quoteTable(linesTable(table));
  await session.execute(createTable(linesTable(table), LINE_COLUMNS));
  const kept = `CASE WHEN REGEXP_LIKE(line, ${quoteText(LOOKS_EMPTY)}, 'b') THEN line END`;
  await session.execute(`COPY ${lines} (line FILLER ${LINE}, kept AS ${kept}) FROM ${from}
    DELIMITER E'\\000' NO ESCAPE ENFORCELENGTH ABORT ON ERROR NO COMMIT`);
  for await (const batch of session.stream(`SELECT kept FROM ${lines} WHERE kept IS NOT NULL`, [TEXT])) {
    const bytes = Buffer.concat([batch.bytes, ...(batch.rejects ?? []).map(({ record }) => record)]);
    const line = [...rowsOf({ ...batch, bytes })].map(String).find(hasEmptyString);
    if (!line) continue;
    const problem = `The line ${excerpt(line)} has an empty string, and Vertica loads that as NULL in ${names.join(' or ')}`;
    const remedy = `Leave --method out to keep it, or give --null '""' if it stands for NULL`;
    throw targetError('bad_value', problem, remedy);
  }
  await session.execute('ROLLBACK');
  await session.execute(`DROP TABLE ${lines} CASCADE`);
}

/** For a parser that does keep them, where the user has said that they stand for NULL. */
export async function nullEmptyStrings(session: Streaming, table: QualifiedName, columns: Column[]): Promise<void> {
  for (const column of columns.filter(isText))
    await session.execute(
      `UPDATE ${quoteTable(table)} SET ${quoteName(column.name)} = NULL WHERE ${keptEmpty(column)}`,
    );
  await session.execute('COMMIT');
}
