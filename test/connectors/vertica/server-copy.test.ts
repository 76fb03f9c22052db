// These keep the simulator, whose files are this machine's.
import { mkdirSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { expect, test } from 'vitest';
import { createTable, useVertica } from '../../support/databases.js';
import { cli, copied, exported, refused } from '../../support/run.js';
import { scratchPath } from '../../support/scratch.js';

const vertica = useVertica({});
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
  [`${HEADER}3,ninebytes,1,\n`, /"note".*would be rounded or cut/],
  [`${HEADER}3,x,1,2024-01-31 12:00:00\n`, /"day".*would be rounded/],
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

test('a file that is not UTF-8 is refused', async () => {
  const options = await job(files([FIRST, Buffer.from(SECOND, 'latin1')]));
  expect((await refused(options)).message).toMatch(/"note" is not UTF-8 in 1 row.*--encoding/);
  expect(await rowsOf(options.into)).toBe(HEADER);
});

test('an interval column takes a file only if it keeps the smallest units', async () => {
  const options = { source: files(['span\n1 02:00\n']), target: vertica.url, method: 'server' };
  const days = await createTable(vertica, 'days', 'span INTERVAL DAY');
  expect((await refused({ ...options, into: days })).message).toMatch(/drop the smaller units.*"span"/);
  const into = await createTable(vertica, 'seconds', 'span INTERVAL DAY TO SECOND');
  await copied({ ...options, into });
  expect(await exported({ source: vertica.url, table: into })).toBe('span\nP1DT2H\n');
});

test('what cannot be read is refused with its cause', async () => {
  const options = await job(files([]));
  expect((await refused(options)).message).toContain('*.csv');
  expect((await refused({ ...options, delimiter: ';' })).message).toMatch(/--delimiter.*Leave --method out/);
  expect((await refused({ ...options, into: 'absent' })).message).toMatch(/does not exist.*Create it first/);
  expect((await refused({ ...options, source: 'here.csv' })).message).toMatch(/from the root/);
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
