import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { database, session } from './harness.js';

test('LOCAL STDIN takes gzip, and the load shows under its stream name', async () => {
  const { copy, rows } = await database('CREATE TABLE t (a INT)');
  const data = gzipSync('1\n'.repeat(50_000));
  expect(await copy("COPY t FROM LOCAL STDIN GZIP STREAM NAME 's'", data)).toBe(50_000);
  expect(await rows('SELECT stream_name, accepted_row_count FROM load_streams')).toEqual([['s', '50000']]);
  for (const broken of [data.subarray(0, -4), 'not gzip'])
    await expect(copy('COPY t FROM LOCAL STDIN GZIP', broken)).rejects.toMatchObject({ code: '22V04' });
});

test('a superuser loads the files of a glob, skipping lines in each', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'vertica-files-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const name of ['1.csv.gz', '2.csv.gz', '3.txt']) writeFileSync(join(folder, name), gzipSync(`0\n${name[0]}`));
  const { sim, query, value, column } = await database(
    "CREATE TABLE t (a INT); CREATE USER u IDENTIFIED BY 'p'; GRANT ALL ON t TO u",
  );
  const load = `COPY t FROM '${folder}/*.csv.gz' ON ANY NODE GZIP SKIP 1`;
  expect(await value(load)).toBe('2');
  expect(await column('SELECT a FROM t ORDER BY a')).toEqual(['1', '2']);
  await expect(query(`COPY t FROM '${folder}/*.json'`)).rejects.toThrow('No files match');
  const user = await session(sim, { user: 'u', password: 'p' });
  await expect(user.query(load)).rejects.toMatchObject({ code: '42501' });
});
