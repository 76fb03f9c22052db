// Which servers and programs a test file needs, by the names that it and its own helpers use.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const SIGNS = {
  postgres: /usePostgres|useDatabases|usePooler|TEST_POSTGRES_URL|TEST_PSQL/,
  mysql: /useMysql|TEST_MYSQL_URL/,
  s3: /useS3|useStores|TEST_S3_URL/,
  azure: /useAzure|useStores|TEST_AZURE/,
  redis: /TEST_REDIS_SERVER/,
  chromium: /TEST_CHROMIUM/,
  newestPostgres: /useNewestPostgres|startPostgres/,
  newestMysql: /useNewestMysql|startMysql/,
  pooler: /usePooler|startPgbouncer/,
  newestNode: /findNewestNode/,
  vertica: /useVertica\(\)|useDatabases\(\)/,
  // A test starts these by itself.
  simulator: /useVertica|useSnowflake|useDatabases|startVertica|startSnowflake/,
  duckdb: /useDuckdb|duckdb:|\.(parquet|jsonl)\b/,
  build: /\b(cli|startCli|startNode|served)\(|threads: true|new Compressor/,
};

/** These define the names above, and so have them all. */
const DEFINING = /(support\/(databases|run|servers|stores)|servers\/\w+\/index)\.ts$|(^|\/)(src|scripts)\//;

function textOf(file, seen = new Set()) {
  if (seen.has(file) || DEFINING.test(file)) return '';
  seen.add(file);
  const text = readFileSync(file, 'utf8');
  const helpers = [...text.matchAll(/from '(\.[^']+)\.js'/g)].map(([, path]) => join(dirname(file), `${path}.ts`));
  return text + helpers.map((helper) => textOf(helper, seen)).join('');
}

export function needsOf(files) {
  const texts = files.map((file) => textOf(file));
  return new Set(Object.keys(SIGNS).filter((need) => texts.some((text) => SIGNS[need].test(text))));
}
