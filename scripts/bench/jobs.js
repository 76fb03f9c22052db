// What is measured. Each command runs in bash, in an empty folder. `digest` is a command that sums up what it made.
import { SMALL_TABLES } from './small-tables.js';

const COPY_OUT = `psql -X "$PG" -c 'COPY sales TO STDOUT (FORMAT csv)'`;
const GZIPS = 'find . -name "*.gz" -exec gzip -dc {} + | $DIGEST';

const COMPARED =
  'id, customer_id, product_id, sold_on, updated_at, quantity, amount, ratio::float8, returned, channel, token, note';
const split = (file, target) => ({
  name: 'split --filter=pigz',
  command: `split -C 400MB --filter='pigz > $FILE.gz' "${file}"`,
  target,
});

const INTO_POSTGRES = {
  reset: `psql -Xq "$PG_TARGET" -c 'DROP TABLE IF EXISTS sales' -c CHECKPOINT`,
  digest: `psql -XAt "$PG_TARGET" -c 'SELECT count(*), sum(hashtextextended(s::text, 0)) FROM sales s'`,
};

/** The least that the servers must do, on both cores: no text, no checks and no staging. */
const IN_HALVES = `psql -X "$PG_TARGET" -c "$CREATE_SALES"
  middle=$(psql -XAt "$PG" -c "SELECT pg_relation_size('sales') / 8192 / 2")
  for side in '<' '>='; do
    psql -X "$PG" -c "COPY (SELECT * FROM sales WHERE ctid $side '($middle,0)') TO STDOUT (FORMAT binary)" |
      psql -X "$PG_TARGET" -c 'COPY sales FROM STDIN (FORMAT binary)' &
  done
  wait
  psql -X "$PG_TARGET" -c 'ALTER TABLE sales ADD PRIMARY KEY (id)'`;

/** A peer's `target` is how many times as fast we must be. One without is only reported. `input` has the rows as CSV. */
export const JOBS = {
  'postgres-segments': {
    title: 'PostgreSQL to segments',
    ours: '$BULKHAUL copy env:PG out/ --table sales',
    digest: GZIPS,
    peers: [
      { name: 'psql | pigz', command: `${COPY_OUT} | pigz > out.gz`, target: 2.8, mostLarger: 1.05 },
      { name: 'psql | pigz -1', command: `${COPY_OUT} | pigz -1 > out.gz`, target: 1 },
      { name: 'psql | igzip -1', command: `${COPY_OUT} | igzip -1 -c > out.gz` },
    ],
  },
  'csv-segments': {
    title: 'CSV file to segments',
    ours: '$BULKHAUL copy "$CSV" out/',
    digest: GZIPS,
    peers: [split('$CSV', 4), { name: 'DuckDB', command: '$PEER duckdb "$CSV" out', target: 6.5 }],
  },
  'words-segments': {
    title: 'CSV of words to segments',
    prepare: '$PEER words "$ROWS" ../words.csv',
    input: '../words.csv',
    ours: '$BULKHAUL copy ../words.csv out/',
    digest: GZIPS,
    peers: [
      split('../words.csv', 2.5),
      {
        name: 'bulkhaul --gzip-level 2',
        command: '$BULKHAUL copy ../words.csv out/ --gzip-level 2',
        mostLarger: 1,
        target: 1,
      },
    ],
  },
  'narrow-segments': {
    title: 'CSV of 200 columns to segments',
    prepare: '$PEER narrow $((ROWS / 3)) ../narrow.csv',
    input: '../narrow.csv',
    ours: '$BULKHAUL copy ../narrow.csv out/',
    digest: GZIPS,
    share: 1 / 3,
    peers: [split('../narrow.csv', 2.5)],
  },
  'csv-postgres': {
    title: 'CSV file to a new PostgreSQL table',
    ours: '$BULKHAUL copy "$CSV" env:PG_TARGET',
    ...INTO_POSTGRES,
    // The types that were inferred are not those of the table made by hand.
    digest: `psql -XAt "$PG_TARGET" -c 'SELECT count(*), sum(hashtextextended((${COMPARED})::text, 0)) FROM sales'`,
    peers: [
      {
        name: 'psql \\copy',
        command: `psql -X "$PG_TARGET" -c "$CREATE_SALES" -c "\\copy sales FROM '$CSV' (FORMAT csv, HEADER)"`,
        target: 1.2,
      },
    ],
  },
  verify: {
    title: 'verify, PostgreSQL beside segments',
    prepare: '$BULKHAUL copy env:PG ../exported/ --table sales',
    ours: '$BULKHAUL verify env:PG ../exported/ --table sales',
    // It fails unless both sides are equal.
    digest: 'echo $ROWS',
    peers: [{ name: 'the export', command: '$BULKHAUL copy env:PG out/ --table sales', target: 0.5 }],
  },
  'shaped-segments': {
    title: 'PostgreSQL to segments, --hash and --audit',
    ours: 'BULKHAUL_HASH_KEY=bench $BULKHAUL copy env:PG out/ --table sales --hash token --audit',
    // The rows differ by design, so only their number is compared.
    digest: `${GZIPS} | grep -o '^[0-9]*'`,
    peers: [{ name: 'the plain export', command: '$BULKHAUL copy env:PG out/ --table sales', target: 0.4 }],
  },
  'csv-parquet': {
    title: 'CSV file to Parquet',
    ours: '$BULKHAUL copy "$CSV" out/ --out-format parquet',
    digest: '$PEER parquetDigest "out/*.parquet"',
    mostMegabytes: 500,
    // We may take 1.5 times as long.
    peers: [{ name: 'DuckDB', command: '$PEER duckdbParquet "$CSV" out', target: 0.67 }],
  },
  'postgres-postgres': {
    title: 'PostgreSQL to a new table',
    ours: '$BULKHAUL copy env:PG env:PG_TARGET --table sales',
    ...INTO_POSTGRES,
    peers: [
      {
        name: 'psql | psql',
        command: `psql -X "$PG" -c 'COPY sales TO STDOUT' | psql -X "$PG_TARGET" -c "$CREATE_SALES" -c 'COPY sales FROM STDIN' -c 'ALTER TABLE sales ADD PRIMARY KEY (id)'`,
        target: 1.7,
      },
      { name: 'psql | psql, binary, in halves', command: IN_HALVES },
      {
        // With its default prefetch it runs out of heap.
        name: 'pgloader',
        command: `pgloader --root-dir "$PWD" --with 'prefetch rows = 10000' "$PG" "$PG_TARGET"`,
        target: 4,
      },
    ],
  },
  'small-tables': SMALL_TABLES,
  'vertica-read': {
    title: 'Vertica read (client only)',
    ours: '$BULKHAUL copy env:VERTICA out.csv --table sales',
    digest: '$DIGEST < out.csv',
    peers: [{ name: 'vertica-nodejs, csv-stringify', command: '$PEER verticaRead "$VERTICA" out.csv', target: 12 }],
  },
  'vertica-load': {
    title: 'CSV file to Vertica (client only)',
    ours: '$BULKHAUL copy "$CSV" env:VERTICA --into discard',
    digest: 'cat kept/* | $DIGEST',
    /** The server saves what it is sent only in a run of its own, which is not timed. */
    beforeCheck: 'mkdir kept',
    peers: [
      { name: 'fast-csv, csv-stringify, copyStream', command: '$PEER verticaLoad "$CSV" "$VERTICA"', target: 16 },
    ],
  },
};
