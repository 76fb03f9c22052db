import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { usePostgres } from '../../support/databases.js';
import { copied, readManifest } from '../../support/run.js';
import { scratchPath, sharedData } from '../../support/scratch.js';

const database = usePostgres();
const script = sharedData('sales.sql');

test.runIf(script)("the records of segments are psql's, but for true and false", async () => {
  database.psql(['-v', 'rows=30000', '-f', script]);
  const target = scratchPath('/');
  await copied({ source: database.url, table: 'sales', target, splitBy: 'id', chunks: 3, segmentSize: '300kB-500kB' });
  const ours = readManifest(target).files.flatMap(({ name }) =>
    gunzipSync(readFileSync(target + name))
      .toString()
      .split('\n')
      .slice(1, -1),
  );
  const settings = "SET TimeZone = 'UTC'; SET DateStyle = ISO; SET extra_float_digits = 1";
  const theirs = database.psql(['-c', settings, '-c', 'COPY sales TO STDOUT CSV'], {
    encoding: 'utf8',
    maxBuffer: 1e8,
  });
  expect(ours).toHaveLength(30_000);
  expect(ours.sort()).toEqual(
    theirs.replaceAll(',t,', ',true,').replaceAll(',f,', ',false,').trimEnd().split('\n').sort(),
  );
});
