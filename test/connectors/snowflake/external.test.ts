// The simulator reads the bucket through the AWS SDK, and with none of our code.
import { randomBytes } from 'node:crypto';
import { S3 } from '@aws-sdk/client-s3';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { usePostgres, useSnowflake } from '../../support/databases.js';
import { copied, refused } from '../../support/run.js';
import { fresh } from '../../support/scratch.js';
import { numbered, runScript } from './support.js';

const server = new URL(process.env.BULKHAUL_TEST_S3_URL);
vi.stubEnv('AWS_EC2_METADATA_DISABLED', 'true');
vi.stubEnv('AWS_ENDPOINT_URL_S3', server.origin);
vi.stubEnv('AWS_REGION', 'us-east-1');
vi.stubEnv('AWS_ACCESS_KEY_ID', server.username);
vi.stubEnv('AWS_SECRET_ACCESS_KEY', server.password);
const s3 = new S3({ endpoint: server.origin, forcePathStyle: true });
const Bucket = `bulkhaul-test-${randomBytes(5).toString('hex')}`;
const root = `s3://${Bucket}/`;

const keys = async (Prefix = '') => ((await s3.listObjectsV2({ Bucket, Prefix })).Contents ?? []).map(({ Key }) => Key);
async function readExternal(url) {
  const { Body } = await s3.getObject({ Bucket, Key: url.slice(root.length) });
  return Buffer.from(await Body.transformToByteArray());
}

const snowflake = useSnowflake({ readExternal });
const postgres = usePostgres();
const countsOf = (table) => snowflake.sql(`SELECT COUNT(*), COUNT(DISTINCT id) FROM ${table}`);

beforeAll(async () => {
  await s3.createBucket({ Bucket });
});
afterAll(async () => {
  for (const Key of await keys()) await s3.deleteObject({ Bucket, Key });
  await s3.deleteBucket({ Bucket });
});

test('an external stage takes the segments without a PUT, and keeps only what it had', async () => {
  await s3.putObject({ Bucket, Key: 'landing/theirs.csv', Body: '7\n' });
  await snowflake.sql(`CREATE STAGE lake URL = '${root}landing/'`);
  const into = snowflake.qualify(fresh());
  const snowflakeStage = snowflake.qualify('lake');
  const options = { ...(await numbered(postgres, 2000)), target: snowflake.url, into, snowflakeStage, mode: 'append' };
  await copied(options);
  snowflake.simulator.fault({ on: /^COPY/, action: 'short-count' });
  expect((await refused(options)).code).toBe('count_mismatch');
  expect(await countsOf(into)).toEqual([['2000', '2000']]);
  expect(snowflake.simulator.statements.filter((sql) => sql.startsWith('PUT'))).toEqual([]);
  expect(await keys('landing/')).toEqual(['landing/theirs.csv']);
});

test('the script of an export to S3 loads it from there', async () => {
  await copied({ ...(await numbered(postgres, 2000)), target: `${root}out/` });
  const { table } = await runScript(snowflake, String(await readExternal(`${root}out/snowflake.sql`)));
  expect(await countsOf(table)).toEqual([['2000', '2000']]);
});
