import { randomUUID } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { expect, onTestFinished, test } from 'vitest';
import { database } from './harness.js';

test("COPY reads the objects of a glob with the session's credentials", async () => {
  const { origin, host, username, password } = new URL(process.env.BULKHAUL_TEST_S3_URL);
  const credentials = { accessKeyId: username, secretAccessKey: password };
  const client = new S3Client({ endpoint: origin, region: 'us-east-1', credentials, forcePathStyle: true });
  onTestFinished(() => client.destroy());
  const Bucket = randomUUID();
  await client.send(new CreateBucketCommand({ Bucket }));
  for (const [i, Key] of ['in/a.gz', 'in/b.gz', 'in/deeper/c.gz', 'in/d.txt'].entries())
    await client.send(new PutObjectCommand({ Bucket, Key, Body: gzipSync(`${i}`) }));

  const { query, value, column } = await database('CREATE TABLE t (a INT)');
  const load = `COPY t FROM 's3://${Bucket}/in/*.gz' GZIP`;
  await query(`ALTER SESSION SET AWSEndpoint='${host}', AWSEnableHttps=0`);
  await expect(query(load)).rejects.toThrow('without AWSAuth');
  await query(`ALTER SESSION SET AWSAuth='${username}:wrong'`);
  await expect(query(load)).rejects.toThrow('SignatureDoesNotMatch');
  await query(`ALTER SESSION SET AWSAuth='${username}:${password}'`);
  expect(await value(load)).toBe('2');
  expect(await column('SELECT a FROM t ORDER BY a')).toEqual(['0', '1']);
});
