import { Readable } from 'node:stream';
import { DOCUMENT } from '../../../core/columns.js';
import { BulkhaulError } from '../../../core/errors.js';
import { Contradicted, expectRefused, expectSame, needing, orError } from '../../../database/probes/probe.js';
import { attemptOf, batchOf, columnsOf, planOf, type Scratch, workPlace } from '../../../database/probes/scratch.js';
import { quoteName, quoteTable } from '../../../database/sql/quoting.js';
import { insertSelect } from '../../../database/target/publish/publication.js';
import { createTable } from '../../../database/target/staging/work-tables.js';
import { ROW_REFUSED } from '../../../database/wire/server-errors.js';
import type { ServerAddress } from '../../../spi/address.js';
import { parseOptions } from '../../../spi/parse-options.js';
import type { Row } from '../../../spi/session.js';
import { FLEX, RAW_COLUMN } from '../flex.js';
import { linesTable, type Streaming, streaming } from '../parsed-values.js';
import { copyFiles } from '../server-copy.js';
import { copyBytes, PAIR, type VerticaBench, type VerticaProbe } from './bench.js';

const PACKAGE = 'flex-package';
const DOCUMENTS = ['{"id": 1, "word": "é\\"|"}', '{"id": 2,\n "word": "b"}'];
const NO_SERVER_CSV = 'leave --method server out for CSV files';

async function createFlex(bench: VerticaBench): Promise<Scratch> {
  const table = bench.reserve(await workPlace(bench));
  await bench.define(createTable(table, [RAW_COLUMN], { kind: FLEX }));
  return { table, sql: quoteTable(table), columns: [RAW_COLUMN] };
}

const flexPlan = (scratch: Scratch) => planOf({ ...scratch, columns: [{ ...DOCUMENT, fields: scratch.columns }] });

async function loadDocuments(bench: VerticaBench, scratch: Scratch, documents: string[]): Promise<number> {
  const { database, signal } = bench;
  const session = await bench.session();
  await database.columnStore?.createProjection(session, scratch.table, scratch.columns);
  const batches = Readable.from([batchOf(documents.map((document) => [document]))]);
  const { rows } = await database.load(session, scratch.table, flexPlan(scratch), batches, attemptOf(signal));
  await session.execute('COMMIT');
  return rows;
}

/** Loads CSV as `--method server` does, but that the bytes come from us. */
async function loadCsv(bench: VerticaBench, address: ServerAddress, csv: string, given: object = {}, types = PAIR) {
  const table = bench.reserve(await workPlace(bench));
  const plan = planOf({ table, sql: quoteTable(table), columns: columnsOf(bench, types) }, 'server');
  const real = await bench.session();
  bench.adopt(linesTable(table));
  const session: Streaming = {
    ...streaming(real),
    async execute(sql) {
      if (!sql.startsWith('COPY')) return bench.undisturbed(() => real.execute(sql));
      return (await copyBytes(bench, sql.replace("'doctor.csv' ON ANY NODE", 'LOCAL STDIN'), csv)).loaded;
    },
  };
  const options = parseOptions({ ...given, source: plan.source, target: plan.target });
  const offer = { kind: 'files', path: 'doctor.csv' } as const;
  await copyFiles(session, offer, table, { plan, options, address, clauses: 'NO COMMIT' });
  return real.query(`SELECT id, word FROM ${quoteTable(table)} ORDER BY id`);
}

const documentProbes: VerticaProbe[] = [
  {
    id: 'flex-json',
    title: 'Documents keep their values through staging, a rename and the view',
    consequence: '--flex fails, or changes the documents',
    async run(bench) {
      const { database, signal } = bench;
      const [staging, finished] = [await createFlex(bench), await createFlex(bench)];
      expectSame('Documents loaded', await loadDocuments(bench, staging, DOCUMENTS), DOCUMENTS.length);
      const [session, plan] = [await bench.session(), flexPlan(finished)];
      const select = `SELECT ${quoteName(RAW_COLUMN.name)} FROM ${staging.sql}`;
      await insertSelect({ database, session, plan }, finished.table, finished.columns, select);
      await session.execute('COMMIT');
      const target = bench.reserve(finished.table);
      await bench.define(`ALTER TABLE ${finished.sql} RENAME TO ${quoteName(target.name)}`);
      await bench.undisturbed(async () => database.columnStore?.afterPublish(target, plan, { rows: 0 }, signal));
      const view = quoteTable({ ...target, name: `${target.name}_view` });
      const expected = DOCUMENTS.map((document) => Object.values(JSON.parse(document)).map(String));
      expectSame('The view holds', await bench.query(`SELECT id, word FROM ${view} ORDER BY id`), expected);
    },
  },
  {
    id: 'flex-repeated-key',
    title: 'A document that repeats a key is refused',
    consequence: '--flex keeps only one of the values',
    async run(bench) {
      await expectRefused('Such a document', loadDocuments(bench, await createFlex(bench), ['{"id": 1, "id": 2}']));
    },
  },
];

function csvProbes(address: ServerAddress): VerticaProbe[] {
  const reads = (id: string, title: string, csv: string, words: Row, options?: object): VerticaProbe => ({
    id,
    title,
    consequence: `Such a file fails to load, or is changed: ${NO_SERVER_CSV}`,
    // The parser's parameters differ between versions, and a file without these options needs none of them.
    optional: !!options,
    async run(bench) {
      const expected = words.map((word, at) => [String(at + 1), word]);
      expectSame('The table holds', await loadCsv(bench, address, csv, options), expected);
    },
  });
  return [
    reads('csv', 'The server reads CSV exactly', 'word,id\n"a,""b""",1\n"c\nd",2\n \\é ,3\n', [
      'a,"b"',
      'c\nd',
      ' \\é ',
    ]),
    reads('csv-null', 'An empty CSV field is NULL, and counts as present', 'id,word\n1,\n2,b\n', [null, 'b']),
    reads('csv-no-header', 'The CSV parser takes --no-header', '1,a\n', ['a'], { header: false }),
    {
      id: 'csv-bad-rows',
      title: 'A CSV row that is short, long or of the wrong type is noticed',
      consequence: `Such a row is loaded with a value lost: ${NO_SERVER_CSV}`,
      async run(bench) {
        for (const row of ['2', '2,b,c', 'two,b']) {
          const result = await orError(loadCsv(bench, address, `id,word\n1,a\n${row}\n`), 'bad_file', ROW_REFUSED);
          if (!(result instanceof BulkhaulError)) throw new Contradicted(`The row ${row} was accepted`);
        }
      },
    },
    {
      id: 'csv-empty-string',
      title: 'An empty string in CSV is kept, or else noticed',
      consequence: `It becomes NULL: ${NO_SERVER_CSV}`,
      async run(bench) {
        const result = await orError(loadCsv(bench, address, 'id,word\n1,""\n'), 'bad_value');
        if (result instanceof BulkhaulError) return 'It is noticed';
        expectSame('The table holds', result, [['1', '']]);
        return 'It is kept';
      },
    },
    {
      id: 'csv-rounding',
      title: 'A CSV value that the parser rounds is noticed',
      consequence: `Such a value changes: ${NO_SERVER_CSV}`,
      async run(bench) {
        const result = await orError(
          loadCsv(bench, address, 'id,word\n1,1.005\n', {}, { ...PAIR, word: 'numeric(5,2)' }),
          'bad_value',
          ROW_REFUSED,
        );
        if (!(result instanceof BulkhaulError)) throw new Contradicted('1.005 was put into numeric(5,2)');
      },
    },
  ];
}

export const flexProbes = (address: ServerAddress): VerticaProbe[] => [
  {
    id: PACKAGE,
    title: 'The flex package is installed',
    consequence: '--flex fails, and so does --method server for files. Other loads do not need it',
    optional: true,
    async run(bench) {
      const { sql } = await createFlex(bench);
      await copyBytes(bench, `COPY ${sql} FROM LOCAL STDIN PARSER FJSONPARSER() NO COMMIT`, '{"id": 1}\n');
    },
  },
  ...needing(PACKAGE, [...documentProbes, ...csvProbes(address)]),
];
