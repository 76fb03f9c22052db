// These keep the simulator, whose files are this machine's.
import { mkdirSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { expect, test } from 'vitest';
import { createTable, useVertica } from '../../support/databases.js';
import { cli, copied, exported, refused } from '../../support/run.js';
import { scratchPath } from '../../support/scratch.js';

const vertica = useVertica({});
const keeping = useVertica({ quirks: ['csv-keeps-empty-string'] });
const COLUMNS = 'id INT, note VARCHAR(8), amount NUMERIC(6,2), day DATE';
const HEADER = 'id,note,amount,day\n';
const FIRST = `${HEADER}1," a,""b""",1.50,2024-01-31\n2,,,\n`;
const SECOND = 'day,amount,note,id\r\n2024-02-01,-2,é,3\r\n';
const BOTH = `${FIRST}3,é,-2.00,2024-02-01\n`;

function files(contents, extension = '.csv') {
  const folder = scratchPath();
  mkdirSync(folder);
  for (const [at, text] of contents.entries()) {
    writeFileSync(`${folder}/${at}${extension}`, extension.endsWith('.gz') ? gzipSync(text) : text);
  }
  return `${folder}/*${extension}`;
}

let tables = 0;
const job = async (source) => ({
  source,
  target: vertica.url,
  into: await createTable(vertica, `t${tables++}`, COLUMNS),
  method: 'server',
});
const rowsOf = (table) => exported({ source: vertica.url, sql: `SELECT * FROM ${table} ORDER BY id` });

test.each(['.csv', '.csv.gz'])('the server reads a glob of %s files by their headers', async (extension) => {
  const options = await job(files([FIRST, SECOND], extension));
  const before = vertica.simulator.sessions.length;
  expect(await copied(options)).toMatchObject({ method: 'server', rowsLoaded: 3 });
  expect(vertica.simulator.sessions.slice(before).some(({ copyBytes }) => copyBytes > 0)).toBe(false);
  expect(vertica.simulator.statements.findLast(({ sql }) => sql.startsWith('COPY')).sql).toContain('ON ANY NODE');
  expect(await rowsOf(options.into)).toBe(BOTH);
  expect(await vertica.stagingTables()).toEqual([]);
});

test('files without a header follow --columns', async () => {
  const options = await job(files(['x,1\n']));
  await copied({ ...options, header: false, columns: 'note,id' });
  expect(await rowsOf(options.into)).toBe(`${HEADER}1,x,,\n`);
});

test.each([
  [`${HEADER}3,x,1.005,\n`, /"amount".*would be rounded/],
  [`${HEADER}3.5,x,1,\n`, /"id".*would be rounded/],
  [`${HEADER}3,far too long for it,1,\n`, /too long|would be rounded or cut|exceed/],
  [`${HEADER}3,ninebytes,1,\n`, /"note".*takes 9 bytes, and the column holds 8/],
  [`${HEADER}3,x,1,2024-01-31 12:00:00\n`, /"day".*has a time, which the column would drop/],
  [`${HEADER}3,x,1e-30,\n`, /"amount".*would be rounded/],
  [`${HEADER}3,"",1,\n`, /has an empty string.*"note".*--null '""'/],
  ['day,amount,id,note\r\n,1,3,""\r\n', /has an empty string/],
  [`${HEADER}three,x,1,\n`, /three/],
  ['id,nte,amount,day\n3,x,1,\n', /1 of the files' 3 rows have no field "note"/],
  ['id,note,amount,day,more\n3,x,1,,y\n', /have a field "more"/],
  [`\uFEFF${HEADER}3,x,1,\n`, /byte order mark/],
])('%j changes nothing, and is refused', async (second, message) => {
  const options = await job(files([FIRST, second]));
  expect((await refused(options)).message).toMatch(message);
  expect(await rowsOf(options.into)).toBe(HEADER);
  expect(await vertica.stagingTables()).toEqual([]);
});

const jobInto = async (columns, csv, extension) => ({
  ...(await job(files([csv], extension))),
  into: await createTable(vertica, `t${tables++}`, columns),
});

test('an empty string is found after a line break in gzip, and is NULL where --null says so', async () => {
  const options = await jobInto('id INT, a VARCHAR(9), b VARCHAR(9)', 'id,a,b\n1,"x\ny",""\n', '.csv.gz');
  expect((await refused(options)).message).toMatch(/empty string.* in "b"/);
  await copied({ ...options, null: '""' });
  expect(await rowsOf(options.into)).toBe('id,a,b\n1,"x\ny",\n');
});

test.each([
  [undefined, ''],
  ['""', null],
])('where the parser keeps an empty string, under --null %j it is %j', async (mark, expected) => {
  const into = await createTable(keeping, `t${tables++}`, 'id INT, note VARCHAR(9)');
  await copied({ source: files(['id,note\n1,""\n2,\n']), target: keeping.url, into, method: 'server', null: mark });
  expect(await keeping.sql(`SELECT note FROM ${into} ORDER BY id`)).toEqual([[expected], [null]]);
});

test.each([
  ['quoted numbers that are missing', '"1","x","",""\n', '1,x,,\n'],
  ['quotes and commas within a text', '1,"a,"",b",,\n2,,,\n', '1,"a,"",b",,\n2,,,\n'],
])('%s are no empty strings', async (_, csv, rows) => {
  const options = await job(files([HEADER + csv]));
  expect((await copied(options)).warnings).toEqual([]);
  expect(await rowsOf(options.into)).toBe(HEADER + rows);
  expect(await vertica.stagingTables()).toEqual([]);
});

test.each([
  ['TIMESTAMP', '2024-01-31 10:00:00+02', /has a time zone, which the column would drop/],
  ['TIMESTAMPTZ', '2024-01-31 10:00:00', /has no offset/],
  ['TIMESTAMP', '2024-01-31 10:00:00.1234567', /would be rounded to 6 digits/],
  ['TIME', '10:00:00.1234567', /would be rounded to 6 digits/],
  ['INTERVAL DAY TO SECOND', '1 02:00:00.1234567', /would be rounded/],
  ['FLOAT', '9007199254740993', /would be rounded to fit a 64-bit float/],
  ['CHAR(4)', 'a ', /ends in a space/],
  ['LONG VARCHAR(70000)', 'caf\xe9', /not UTF-8/],
])('the parser would change a value of %s such as %j, which is refused', async (type, text, message) => {
  const options = await jobInto(`id INT, v ${type}`, Buffer.from(`id,v\n1,${text}\n`, 'latin1'));
  expect((await refused(options)).message).toMatch(message);
  expect(await rowsOf(options.into)).toBe('id,v\n');
});

test('values that only look doubtful are loaded', async () => {
  const columns = 'id INT, f FLOAT, at TIMESTAMPTZ, t TIMESTAMP(3), ok BOOLEAN, note LONG VARCHAR(70000)';
  const header = 'id,f,at,t,ok,note\n';
  const options = await jobInto(columns, `${header}1,0.30000000000000004,2024-01-31T10:00+02,2024-01-31,yes,é\n`);
  await copied(options);
  expect(await rowsOf(options.into)).toBe(
    `${header}1,0.30000000000000004,2024-01-31 08:00:00+00,2024-01-31 00:00:00,true,é\n`,
  );
});

test('a file of one column, whose NULLs the server would skip, needs --empty-rows skip', async () => {
  const options = await jobInto('id INT', 'id\n1\n\n2\n');
  expect((await refused(options)).message).toMatch(/blank line.*--empty-rows skip/);
  expect((await copied({ ...options, emptyRows: 'skip' })).rowsLoaded).toBe(2);
});

test('a real column of a flex table does not round what the server reads', async () => {
  const table = vertica.qualify('priced');
  await vertica.sql(`CREATE FLEX TABLE ${table} (price NUMERIC(6,2))`);
  const load = (json) => ({
    source: files([json], '.json'),
    target: vertica.url,
    into: table,
    method: 'server',
    flex: true,
  });
  expect((await refused(load('{"Price": 1.005}'))).message).toMatch(/"price".*"1.005" would be rounded/);
  await copied(load('{"Price": 1.500}'));
  expect(await vertica.sql(`SELECT price FROM ${table}`)).toEqual([['1.50']]);
});

test('a file that is not UTF-8 is refused', async () => {
  const options = await job(files([FIRST, Buffer.from(SECOND, 'latin1')]));
  expect((await refused(options)).message).toMatch(/"note" is not UTF-8 in 1 row.*--encoding/);
  expect(await rowsOf(options.into)).toBe(HEADER);
});

test('an interval column takes a file only if it keeps the smallest units', async () => {
  const options = { source: files(['span\n1 02:00\n']), target: vertica.url, method: 'server' };
  const days = await createTable(vertica, 'days', 'span INTERVAL DAY');
  expect((await refused({ ...options, into: days })).message).toMatch(/drop the smaller units.*"span"/);
  const into = await createTable(vertica, 'seconds', 'span INTERVAL DAY TO SECOND NOT NULL');
  await copied({ ...options, into });
  expect(await exported({ source: vertica.url, table: into })).toBe('span\nP1DT2H\n');
});

test('what cannot be read is refused with its cause', async () => {
  const options = await job(files([]));
  expect((await refused(options)).message).toContain('*.csv');
  expect((await refused({ ...options, delimiter: ';' })).message).toMatch(/--delimiter.*Leave --method out/);
  expect((await refused({ ...options, into: 'absent' })).message).toMatch(/does not exist.*Create it first/);
  expect((await refused({ ...options, source: 'here.csv' })).message).toMatch(/Give the absolute path/);
  expect((await refused({ ...options, source: 's3://key:hush@bucket/x' })).message).not.toContain('hush');
});

test('the server reads JSON into a flex table', async () => {
  const into = vertica.qualify('documents');
  const source = files(['{"id": 1}\n', '[{"id": 2}]'], '.json');
  await copied({ source, target: vertica.url, into, method: 'server', flex: true });
  expect(await vertica.sql(`SELECT id FROM ${into}_view ORDER BY id`)).toEqual([['1'], ['2']]);
});

test('the server reads an s3:// glob with the credentials that it is lent', async () => {
  const { origin, username, password } = new URL(process.env.BULKHAUL_TEST_S3_URL);
  const credentials = { accessKeyId: username, secretAccessKey: password };
  const s3 = new S3Client({ endpoint: origin, region: 'us-east-1', credentials, forcePathStyle: true });
  const Bucket = vertica.schema.replaceAll('_', '-');
  await s3.send(new CreateBucketCommand({ Bucket }));
  for (const [at, text] of [FIRST, SECOND].entries()) {
    await s3.send(new PutObjectCommand({ Bucket, Key: `in/${at}.csv.gz`, Body: gzipSync(text) }));
  }
  const { into } = await job();
  const args = [
    'copy',
    `s3://${Bucket}/in/*.csv.gz`,
    `${vertica.url}?s3_credentials=env`,
    '--into',
    into,
    '--method',
    'server',
  ];
  const env = {
    AWS_ACCESS_KEY_ID: username,
    AWS_SECRET_ACCESS_KEY: password,
    AWS_ENDPOINT_URL: origin,
    AWS_REGION: 'us-east-1',
  };
  vertica.simulator.fault({
    on: /AWSAuth/,
    action: 'fail',
    error: { code: '22023', message: `Bad value ${password}` },
  });
  const failed = await cli(args, { env });
  expect(failed).toMatchObject({ code: 1, stderr: expect.stringContaining('Bad value ***') });
  expect(await cli(args, { env })).toMatchObject({ code: 0 });
  expect(await rowsOf(into)).toBe(BOTH);
});
