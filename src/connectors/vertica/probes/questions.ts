// What the vendor leaves open and no load depends on. The answers help whoever writes SQL beside bulkhaul.

import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { BulkhaulError } from '../../../core/errors.js';
import { orError, shown, untestable } from '../../../database/probes/probe.js';
import { createScratch, type Scratch } from '../../../database/probes/scratch.js';
import { quoteName, quoteTable, quoteText } from '../../../database/sql/quoting.js';
import { ROW_REFUSED } from '../../../database/wire/server-errors.js';
import { copyBytes, PAIR, type VerticaBench, type VerticaProbe } from './bench.js';
import { createKeyed, enforcedKey } from './tables.js';

const LOCK_PATIENCE_MS = 1000;
const DOCUMENTED_HASH = '4960063907862199528';

/** The server's words without the address before them. */
const refused = ({ problem }: BulkhaulError) => `refused (${problem.replace(/^\S+: /, '')})`;
const answer = (result: unknown) =>
  result instanceof BulkhaulError ? refused(result) : typeof result === 'string' ? result : shown(result);

const rowsOf = (bench: VerticaBench, { sql }: Scratch) => bench.query(`SELECT * FROM ${sql} ORDER BY 1`);

/** A refused row is an answer. A refused statement is not, since it leaves the question open. */
const copying = (id: string, title: string, clauses: string, input: string | Buffer): VerticaProbe => ({
  id,
  title,
  async run(bench) {
    const scratch = await createScratch(bench, PAIR);
    const copy = copyBytes(bench, `COPY ${scratch.sql} FROM LOCAL STDIN ${clauses} NO COMMIT`, input);
    return answer(
      await orError(
        copy.then(() => rowsOf(bench, scratch)),
        ROW_REFUSED,
      ),
    );
  },
});

const selecting = (id: string, title: string, expression: string): VerticaProbe => ({
  id,
  title,
  run: async (bench) =>
    answer(
      await orError(
        bench.query(`SELECT ${expression}`).then(([row]) => row?.[0]),
        ROW_REFUSED,
      ),
    ),
});

async function count(bench: VerticaBench, from: string): Promise<number> {
  return Number(await bench.value(`SELECT COUNT(*) FROM ${from}`));
}

export const questions: VerticaProbe[] = [
  copying('bare-whitespace', 'COPY of the unenclosed field " a "', '', '1| a \n'),
  copying('crlf', 'COPY of a line that ends in CRLF', '', '1|a\r\n'),
  copying('quoted-newline', 'COPY of an unescaped line feed in quotes', `ENCLOSED BY '"' ABORT ON ERROR`, '1|"a\nb"\n'),
  copying('null-case', "COPY of null under NULL 'NULL'", "NULL 'NULL'", '1|null\n'),
  copying('gzip-members', 'COPY of two gzip members', 'GZIP', Buffer.concat([gzipSync('1|a\n'), gzipSync('2|b\n')])),
  copying('rejectmax', 'COPY of one bad row under REJECTMAX 1', 'REJECTMAX 1', '1|a\ntwo|b\n'),
  copying('returnrejected', 'RETURNREJECTED with ABORT ON ERROR', 'ABORT ON ERROR RETURNREJECTED', '1|a\ntwo|b\n'),
  {
    id: 'load-keywords',
    title: 'COPY with the DIRECT keyword',
    async run(bench) {
      const { sql } = await createScratch(bench, PAIR);
      const copy = copyBytes(bench, `COPY ${sql} FROM LOCAL STDIN DIRECT NO COMMIT`, '1|a\n');
      const result = await orError(copy, 'statement_failed', ROW_REFUSED);
      return result instanceof BulkhaulError ? refused(result) : 'accepted';
    },
  },
  {
    id: 'reject-table',
    title: "A reject table's rows after a rollback",
    async run(bench) {
      const { sql, table } = await createScratch(bench, PAIR);
      // Under NO COMMIT it is a temporary table, which takes no schema and ends with the session.
      const rejects = quoteName(bench.reserve(table).name);
      await copyBytes(bench, `COPY ${sql} FROM LOCAL STDIN REJECTED DATA AS TABLE ${rejects} NO COMMIT`, 'one|a\n');
      await bench.query('ROLLBACK');
      const rows = await orError(count(bench, rejects), 'table_not_found');
      await bench.define(`DROP TABLE IF EXISTS ${rejects}`);
      return rows === 1 ? 'kept' : 'gone';
    },
  },
  selecting('hash-null', 'HASH(NULL)', 'HASH(NULL::INT)'),
  selecting(
    'hash-stable',
    "Whether HASH gives the vendor's published value",
    `CASE WHEN HASH(12345::INT) = ${DOCUMENTED_HASH} THEN 'it does' ELSE 'it does not' END`,
  ),
  selecting('lowest-integer', 'The lowest 64-bit integer', "'-9223372036854775808'::INT"),
  selecting('infinite-date', 'An infinite DATE', "'infinity'::DATE"),
  selecting('float-text', 'The text of the FLOAT 0.30000000000000004', "'0.30000000000000004'::FLOAT::VARCHAR"),
  {
    id: 'like',
    title: 'What CREATE TABLE LIKE copies, and what a swap of names keeps',
    async run(bench) {
      const { sql, table } = await createKeyed(bench, enforcedKey(bench));
      const [twin, spare] = [bench.reserve(table), bench.reserve(table)];
      const grants = (name: string) =>
        count(bench, `v_catalog.grants WHERE object_name = ${quoteText(name)} AND LOWER(grantee) = 'public'`);
      await bench.define(`GRANT SELECT ON ${sql} TO PUBLIC`);
      await bench.define(`CREATE TABLE ${quoteTable(twin)} LIKE ${sql} INCLUDING PROJECTIONS`);
      const keys = await count(bench, `v_catalog.primary_keys WHERE table_name = ${quoteText(twin.name)}`);
      const copied = await grants(twin.name);
      const names = [spare, table].map(({ name }) => quoteName(name)).join(', ');
      await bench.define(`ALTER TABLE ${sql}, ${quoteTable(twin)} RENAME TO ${names}`);
      const swapped = (await grants(spare.name)) > 0 ? 'follow the table' : 'stay with the name';
      return `${keys > 0 ? 'the' : 'no'} primary key, ${copied > 0 ? 'the' : 'no'} grants; in a swap, grants ${swapped}`;
    },
  },
  {
    id: 'key-locks',
    title: 'A second open INSERT into a table with an enabled key',
    async run(bench) {
      const { sql, table } = await createKeyed(bench, enforcedKey(bench));
      const [first, second] = [await bench.session(), await bench.connect()];
      await bench.database.columnStore?.createProjection(first, table);
      await first.execute(`INSERT INTO ${sql} VALUES (1, 'a')`);
      const inserting = second.execute(`INSERT INTO ${sql} VALUES (2, 'b')`).then(() => 'goes ahead');
      const waiting = sleep(LOCK_PATIENCE_MS, 'was still waiting after a second', { ref: false });
      const outcome = await Promise.race([inserting, waiting]);
      await first.execute('ROLLBACK');
      await inserting;
      return outcome;
    },
  },
  untestable(
    'export-parquet',
    'The types that EXPORT TO PARQUET writes',
    'It would leave files on the server, so each export checks its own',
  ),
  untestable('export-delimited', 'The defaults of EXPORT TO DELIMITED', 'It would leave files on the server'),
  untestable('session-limit', 'The error for too many sessions', 'It would lock other users out'),
  untestable('overtaken-epoch', 'A running query whose epoch expires', 'It would discard history for all users'),
  untestable('full-wos', 'The error for a full WOS', "It would fill the server's memory"),
];
