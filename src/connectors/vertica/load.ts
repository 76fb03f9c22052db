import type { Column } from '../../core/columns.js';
import { BulkhaulError, passingError } from '../../core/errors.js';
import { ByteSink } from '../../csv/bytes.js';
import { editFields, mapText } from '../../csv/fields.js';
import { type Interval, intervalOfMicros, parseInterval, timeText, totalMicros } from '../../csv/scalars.js';
import type { Loaded } from '../../database/database.js';
import { quoteName, quoteTable } from '../../database/sql/quoting.js';
import { workTables } from '../../database/target/staging/work-tables.js';
import { Compressor } from '../../files/staging/compressor.js';
import { gzipFraming } from '../../files/staging/gzip.js';
import type { Attempt, Batch } from '../../spi/batch.js';
import type { Plan, TableName } from '../../spi/plan.js';
import { copyStatement, encodeCopy, localCopy } from './copy-format.js';
import { copyIn } from './copy-in.js';
import { encodeDocuments, JSON_PARSER } from './flex.js';
import { firstInsert, fitsLiterals, insertForm, noteRefusal, wasRefused } from './insert.js';
import { copyKeyword, INSERT_ROWS } from './method.js';
import type { VerticaSession } from './session.js';

const WOS_FULL = 'wos_full';
const MOST_INSERTS = 40;

const yearsAndMonths = mapText((text) => {
  const { months } = parseInterval(text) as Interval;
  const size = months < 0n ? -months : months;
  return `${months < 0n ? '-' : ''}${size / 12n}-${size % 12n}`;
});

const daysAndTime = mapText((text) => {
  const total = totalMicros(parseInterval(text) as Interval);
  const { days, micros } = intervalOfMicros(total < 0n ? -total : total);
  return `${total < 0n ? '-' : ''}${days} ${timeText(Number(micros))}`;
});

const isAudited = ({ type }: Column) => (type.kind === 'text' || type.kind === 'binary') && !type.padded;

/**
 * No vendor test shows that a quoted empty string stays apart from NULL, or how an empty binary value is
 * written. These sums would show either going wrong, and any lost or added escape too.
 */
export function audits(columns: Column[]): { name: string; sql: string }[] {
  return columns.filter(isAudited).map(({ name }) => ({ name, sql: `SUM(OCTET_LENGTH(${quoteName(name)}) + 1)` }));
}

export async function loadStaging(
  session: VerticaSession,
  { version, gzip }: { version: string; gzip?: boolean | undefined },
  staging: TableName,
  plan: Plan,
  batches: AsyncIterable<Batch>,
  attempt: Attempt,
): Promise<Loaded> {
  const { columns } = plan.write;
  const documents = !!columns[0]?.fields;
  const method = attempt.after?.code === WOS_FULL ? 'copy-direct' : plan.write.method;
  const sizes = columns.map(() => 0);
  const edits = columns.map(({ type }) =>
    type.kind === 'interval' ? (type.months ? yearsAndMonths : daysAndTime) : undefined,
  );
  const pending = batches[Symbol.asyncIterator]();
  const pull = async () => {
    const { done, value } = await pending.next();
    return done ? undefined : editFields(value, edits);
  };
  const form = insertForm(version);
  // Each INSERT makes a storage container, so a load that outgrows its estimate goes on by COPY.
  const insertLimit = workTables(plan).forcedMethod ? Infinity : Math.min(10 * INSERT_ROWS, MOST_INSERTS * form.rows);
  let rows = 0;
  const inserts = (some: Batch) =>
    method === 'insert' && !wasRefused(attempt) && rows + some.rows <= insertLimit && fitsLiterals(some);
  let batch = await pull();
  for (let begun = false; batch && (begun || inserts(batch)); ) {
    const first = firstInsert(staging, columns, batch, form);
    const count = await session.execute(first.sql).catch((error) => noteRefusal(error, attempt));
    if (count === undefined) break;
    rows += count;
    for (const [at, size] of first.sizes.entries()) sizes[at] = (sizes[at] as number) + size;
    begun = !!first.rest;
    batch = first.rest ?? (await pull());
  }

  // The socket has taken a piece before the next is made, but gzip reads ahead.
  const reused = gzip ? undefined : new ByteSink(0);
  async function* encoded(): AsyncGenerator<Buffer> {
    for (; batch; batch = await pull()) {
      yield documents ? encodeDocuments(batch.bytes) : encodeCopy(batch.bytes, columns, sizes, reused);
    }
  }
  if (batch) {
    const keyword = copyKeyword(method, version);
    const sending = { gzip, stream: `bulkhaul_${plan.run}_${attempt.id}` };
    const sql = documents
      ? localCopy(quoteTable(staging), JSON_PARSER, keyword, sending)
      : copyStatement(staging, columns, keyword, sending);
    const { loaded } = await copyIn(session, sql, sending.gzip ? gzipped(encoded()) : encoded()).catch((error) => {
      throw keyword === 'TRICKLE' ? explainOverflow(error) : error;
    });
    rows += loaded;
  }
  return { rows, sums: sizes.filter((_, position) => isAudited(columns[position] as Column)) };
}

/** One gzip member, since nothing says that the server reads past the first. */
async function* gzipped(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const compressor = new Compressor();
  const framing = gzipFraming(await compressor.block({ bytes: Buffer.alloc(0), rows: 0 }));
  async function* batches() {
    for await (const bytes of pieces) yield { bytes, rows: 0 };
  }
  yield Buffer.from(framing.head);
  for await (const block of compressor.blocks(batches())) {
    framing.add(block, 0);
    yield Buffer.from(block.data);
  }
  yield Buffer.from(framing.end());
}

function explainOverflow(error: unknown): unknown {
  const overflowed =
    error instanceof BulkhaulError && error.code === 'statement_failed' && /\bWOS\b/.test(error.message);
  if (!overflowed) return error;
  return passingError(
    'target',
    WOS_FULL,
    'The TRICKLE load overflowed the WOS, so it is loaded DIRECT',
    undefined,
    error,
  );
}
