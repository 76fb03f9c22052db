import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { plan, verify } from '../../../src/app/index.js';
import { createTable, useDatabases } from '../../support/databases.js';
import { copied, exported, parseCsv, readManifest, readRecords, refused } from '../../support/run.js';
import { fresh, scratchFile, scratchPath, sharedData } from '../../support/scratch.js';

const databases = useDatabases();
const [postgres, duckdb, vertica] = databases;

async function load(database, content, options = {}) {
  const into = options.into ?? database.qualify(fresh());
  const job = { source: scratchFile(content), target: database.url, into, ...options };
  const { write } = await plan(job);
  const { warnings } = await copied(job);
  const rows = await exported({ source: database.url, sql: `SELECT * FROM ${into} ORDER BY 1` });
  return { job, rows, warnings, types: write.columns.map(({ declared }) => declared) };
}

const column = (values, delimiter = '|') =>
  `n${delimiter}v\n${values.map((value, at) => `${at}${delimiter}${value}\n`).join('')}`;
const valuesOf = (rows) =>
  parseCsv(rows)
    .slice(1)
    .map(([, value]) => value);
const failure = (content, options = {}) =>
  refused({ source: scratchFile(content), target: duckdb.url, into: fresh(), ...options });

describe('a new column', () => {
  test.each([
    [['1', '', '""', ' ', '-9223372036854775807'], 'BIGINT', ['1', null, null, null, '-9223372036854775807']],
    [['1', '12345678901234567890123'], 'DECIMAL(38,0)'],
    [['1', '1'.repeat(39)], 'VARCHAR'],
    [['1.5', '-.25', ' 3 ', '1.2e+2'], 'DECIMAL(18,2)', ['1.50', '-0.25', '3.00', '120.00']],
    [['0.1234567890123456789012'], 'DECIMAL(38,22)'],
    [['1.5e+300', '2'], 'DOUBLE'],
    [['1.234', '5.678'], 'DECIMAL(18,3)'],
    [['1,5', '1.234,25', '−2'], 'DECIMAL(18,2)', ['1.50', '1234.25', '-2.00']],
    [['1,234', '1,234.5'], 'DECIMAL(18,1)', ['1234.0', '1234.5']],
    [['1\u00a0234,5'], 'DECIMAL(18,1)', ['1234.5']],
    [['1.1', '1.2', '1.10'], 'VARCHAR'],
    [['1.2', '1.05', '1.10'], 'DECIMAL(18,2)', ['1.20', '1.05', '1.10']],
    [['192.168.100.200'], 'VARCHAR'],
    [['10', '007'], 'VARCHAR'],
    [['+4412345', '+331234'], 'VARCHAR'],
    [['123 456 789'], 'VARCHAR'],
    [['12E3', '45'], 'VARCHAR'],
    [['1', 'NA'], 'VARCHAR'],
    [['1.5', '2,5'], 'VARCHAR'],
    [['2', '2', '2,2'], 'VARCHAR'],
    [['TRUE', 'false'], 'BOOLEAN', ['true', 'false']],
    [['F', 'F'], 'VARCHAR'],
    [
      ['2024-02-29', '2024/3/1', '1 Apr 2024', 'May 2, 2024'],
      'DATE',
      ['2024-02-29', '2024-03-01', '2024-04-01', '2024-05-02'],
    ],
    [['2024-02-28', '2023-02-29'], 'VARCHAR'],
    [['01/02/2026', '31/12/2026'], 'DATE', ['2026-02-01', '2026-12-31']],
    [['01-02-2026', '12-31-2026'], 'DATE', ['2026-01-02', '2026-12-31']],
    [['13/01/2026', '01/13/2026'], 'VARCHAR'],
    [['1.2.10', '13.1.12'], 'VARCHAR'],
    [
      ['12/31/2026 12:05 AM', '2026-01-01', '2026-01-01T13:00:00.50'],
      'TIMESTAMP',
      ['2026-12-31 00:05:00', '2026-01-01 00:00:00', '2026-01-01 13:00:00.5'],
    ],
    [
      ['2026-01-01T00:00:00Z', '2026-01-01 00:00:00+05:30'],
      'TIMESTAMP WITH TIME ZONE',
      ['2026-01-01 00:00:00+00', '2025-12-31 18:30:00+00'],
    ],
    [['2026-01-01 00:00:00+00', '2026-01-01 00:00:00'], 'VARCHAR'],
    [['2026-01-01 00:00:00.1234567'], 'VARCHAR'],
    [['23:59:59'], 'TIME'],
    [['4711-1-2'], 'VARCHAR'],
    [['1200-01-01T10:00:00'], 'TIMESTAMP', ['1200-01-01 10:00:00']],
    [['1 13 2024'], 'VARCHAR'],
    [['31/12/2026 10:00-11:00'], 'VARCHAR'],
    [['2026-12-31 09:00:00-17:00'], 'VARCHAR'],
    [['31/12/9999'], 'DATE', ['9999-12-31']],
  ])('of %j is %s', async (values, type, expected = values) => {
    const { rows, types } = await load(duckdb, column(values));
    expect([types[1], valuesOf(rows)]).toEqual([type, expected]);
  });

  test.each([
    [
      ['01/02/2026', '03/04/2026'],
      '|',
      /line 2, column "v": "01\/02\/2026".*--date-format/,
      { dateFormat: 'MM/DD/YYYY' },
      ['2026-01-02', '2026-03-04'],
    ],
    [['1,234', '5'], '|', /"1,234".*--decimal-separator/, { decimalSeparator: '.' }, ['1234', '5']],
    [['1.234', '5'], ';', /"1.234".*--decimal-separator/, { decimalSeparator: ',' }, ['1234', '5']],
  ])('of %j is asked about', async (values, delimiter, message, options, expected) => {
    expect(await failure(column(values, delimiter))).toMatchObject({
      code: 'ambiguous_file',
      message: expect.stringMatching(message),
    });
    expect(valuesOf((await load(duckdb, column(values, delimiter), options)).rows)).toEqual(expected);
  });

  test.each([
    [{ dateFormat: '%d.%m.%y' }, ['31.12.68', '1.2.69'], ['2068-12-31', '1969-02-01']],
    [{ dateFormat: 'YYYYMMDD' }, ['20261231'], ['2026-12-31']],
    [{ type: 'v=decimal(5,1)' }, ['007'], ['7.0']],
    [{ allText: true }, ['1.50', '01/02/2026'], ['1.50', '01/02/2026']],
    [{ null: 'NA' }, ['1.5', 'NA'], ['1.5', null]],
  ])('follows %j', async (options, values, expected) => {
    expect(valuesOf((await load(duckdb, column(values), options)).rows)).toEqual(expected);
  });

  test('says why numbers that may be versions are text', async () => {
    expect((await load(duckdb, column(['1.9', '1.10']))).warnings).toEqual([
      expect.stringContaining('would become 1.90'),
    ]);
    expect((await load(duckdb, column(['1.90', '1.10', '2']))).warnings).toEqual([]);
  });

  test('keeps versions as they are written', async () => {
    const content = 'id,python_version\n1,3.9\n2,3.11\n';
    expect(await load(duckdb, content)).toMatchObject({
      rows: content,
      warnings: [expect.stringContaining('is text')],
    });
  });

  test('is named in a warning where its name could be a value', async () => {
    const { warnings, job } = await load(duckdb, 'alice,paris\nbob,rome\n');
    expect(warnings).toEqual([expect.stringMatching(/names: "alice", "paris".*--no-header/)]);
    expect((await copied({ ...job, mode: 'append' })).warnings).toEqual([]);
    expect((await load(duckdb, 'firstName,home\nbob,rome\n')).warnings).toEqual([]);
  });

  test('is asked about where only another file settles its notation', async () => {
    const source = scratchPath('/');
    mkdirSync(source, { recursive: true });
    writeFileSync(`${source}a.csv`, 'd,n\n01/02/2026,1.5\n');
    writeFileSync(`${source}b.csv`, 'd;n\n31/12/2026;1.234\n');
    const job = { source, target: duckdb.url, into: fresh() };
    expect((await refused(job)).message).toMatch(/a.csv, line 2.*the day first.*--date-format DD\/MM\/YYYY/);
    const dated = { ...job, dateFormat: 'DD/MM/YYYY' };
    expect((await refused(dated)).message).toMatch(/b.csv, line 2.*"1.234".*--decimal-separator \./);
    expect((await copied({ ...dated, decimalSeparator: '.' })).rowsLoaded).toBe(2);
  });

  test('keeps empty text from a file that quotes everything, and says so', async () => {
    const { rows, warnings } = await load(duckdb, '"n","v"\r\n"1",""\r\n"","x"\r\n');
    expect([rows, warnings]).toEqual(['n,v\n1,""\n,x\n', [expect.stringContaining(`--null '""'`)]]);
  });

  test('is settled by its last value, however far down', async () => {
    const content = `n,word,day,code\n${'1,a,01/02/2026,5\n'.repeat(300_000)}2.5,ééé,13/02/2026,n/a\n`;
    const { write, columns, warnings } = await plan({ source: scratchFile(content), target: vertica.url, into: 'far' });
    expect(write.columns.map(({ declared }) => declared)).toEqual([
      'numeric(37,6)',
      'varchar(32)',
      'date',
      'varchar(32)',
    ]);
    expect(columns[2].notation).toEqual({ dates: { order: 'DMY' } });
    expect(warnings).toEqual([expect.stringMatching(/"code" is text, because "n\/a" \(.*line 300002\) is no number/)]);
  });
});

describe.each(databases)('$kind', (database) => {
  const clean = 'id,name,day,amount,zip\n1,"Müller, Anna",2026-12-31,1234.50,00501\n2,NA,2026-01-02,-7.25,10115\n';
  const messy =
    '\uFEFFSales;;;;\r\n;;;;\r\nid ;name;day;amount;zip\r\n1;Müller, Anna;31.12.2026;1.234,50;00501\r\n;;;;\r\n2;"NA";02.01.2026;-7,25;10115';

  test('a messy export gives the table that a clean one does, new or existing, and verifies', async () => {
    const [first, second] = [await load(database, clean), await load(database, messy)];
    // Vertica's column has spare places.
    const stored = database.kind === 'vertica' ? clean.replace(/\.\d\d/g, '$&0000') : clean;
    expect(first.rows).toBe(stored);
    expect([second.types, second.rows]).toEqual([first.types, stored]);
    const again = await load(database, messy, { into: first.job.into, mode: 'replace' });
    expect(again.rows).toBe(stored);
    expect((await verify({ ...second.job })).status).toBe('equal');
  });

  test('long and clashing names fit, and match again in another order', async () => {
    const [long, longer] = [`${'é'.repeat(70)}1`, `${'é'.repeat(70)}2`];
    const { job } = await load(database, `${long},${longer},Name,name\na,b,c,d\n`);
    const { rows } = await load(database, `name,Name,${longer},${long}\nd,c,b,a\n`, { into: job.into, mode: 'append' });
    expect(rows.split('\n').slice(1)).toEqual(['a,b,c,d', 'a,b,c,d', '']);
  });

  test.each(['insert', 'copy-auto'])('empty text, NULL and framing bytes stay themselves by %s', async (method) => {
    const values = ['', null, 'NULL', '\\N', 'p\x01q', 'p|q', 'p\nq', 'p"q', 'p\\'];
    const content = `v\n${values.map((value) => (value === null ? '\n' : `"${value.replaceAll('"', '""')}"\n`)).join('')}`;
    const { rows } = await load(database, content, { method });
    expect(parseCsv(rows).slice(1).flat().toSorted()).toEqual(values.toSorted());
  });
});

describe('an existing table', () => {
  test('decides the types, and only its numbers and dates are asked about', async () => {
    const into = await createTable(postgres, fresh(), 'n int, day text, amount numeric(8,3), zip int');
    expect((await load(postgres, 'n,day,amount,zip\n1,01/02/2026,1.234,00501\n', { into })).rows).toContain(
      '1,01/02/2026,1.234,501',
    );
    const error = await failure('n;day;amount;zip\n1;;1.234;\n', { target: postgres.url, into, mode: 'append' });
    expect(error.code).toBe('ambiguous_file');
  });

  test('is not misled by a long start of whole numbers, and refuses a value of the other convention', async () => {
    const into = await createTable(postgres, fresh(), 'n int, v numeric(8,3)');
    const start = `n;v\n${'1;5\n'.repeat(600_000)}`;
    expect((await failure(`${start}2;1.234\n`, { target: postgres.url, into })).code).toBe('ambiguous_file');
    const error = await failure('n;v\n1;1,5\n2;2.5\n', { target: postgres.url, into, decimalSeparator: ',' });
    expect(error.message).toMatch(/line 3, column "v": "2.5" is no number with a decimal comma/);
  });
});

test('segments change no value, and give a new table the types that they were cut from', async () => {
  const [text, typed] = [scratchPath('/'), scratchPath('/')];
  await copied({ source: scratchFile('a;b;c\n1,50;01/02/2026;007\n'), target: text });
  expect(readRecords(text)[1]).toEqual(['1,50', '01/02/2026', '007']);
  await copied({ source: scratchFile('a;b\n1,50;007\n'), target: typed, type: 'a=decimal(5,2)' });
  expect(readManifest(typed).columns.map(({ type }) => type)).toEqual(['decimal(5,2)', 'text']);
  const { write } = await plan({ source: typed, target: postgres.url, into: fresh() });
  expect(write.columns.map(({ declared }) => declared)).toEqual(['numeric(5,2)', 'text']);
});

describe.runIf(sharedData('zipcodes.csv'))('public data', () => {
  test.each([
    ['zipcodes.csv', 42_049, {}],
    ['country-codes.csv', 249, {}],
    ['marvel-wikia-data.csv', 16_376, {}],
    ['biopics.csv', 761, { encoding: 'windows-1252' }],
  ])('%s loads its %i rows with their values', async (name, count, options) => {
    const job = { source: sharedData(name), target: postgres.url, into: fresh() };
    if (options.encoding) expect((await refused(job)).message).toMatch(/line \d+: the text is not UTF-8.*--encoding/);
    expect((await copied({ ...job, ...options })).rowsLoaded).toBe(count);
    const text = new TextDecoder(options.encoding).decode(readFileSync(job.source), { stream: true });
    const [, ...expected] = parseCsv(text, { record_delimiter: undefined });
    const [, ...loaded] = parseCsv(await exported({ source: postgres.url, table: job.into }));
    // A decimal column pads its values to its scale.
    const spelled = (rows) =>
      rows
        .map((row) => JSON.stringify(row.map((cell) => cell?.replace(/^(-?\d+)\.0*$|^(-?\d+\.\d*?)0+$/, '$1$2'))))
        .sort();
    expect(spelled(loaded)).toEqual(spelled(expected));
  });
});
