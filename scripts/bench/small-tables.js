// A schema of small tables, in which the time goes to what each table costs and not to its rows.
const [TABLES, ROWS] = [200, 1000];

/** `sql` has a %1$s for the table's number. */
const forEach = (sql) => `SELECT format($$${sql}$$, n) FROM generate_series(1, ${TABLES}) AS n`;
const psql = (address, sql) => `psql -XqAt -v ON_ERROR_STOP=1 "${address}" <<'SQL'\n${sql}\nSQL\n`;

const CREATE = `CREATE TABLE small.t%1$s AS
  SELECT id, md5((id * %1$s)::text) AS name, (id * 0.37)::numeric(12, 2) AS amount, date '2020-01-01' + id AS day
  FROM generate_series(1, ${ROWS}) AS id`;
const EVERY_ROW = forEach('SELECT %1$s || t::text AS line FROM small.t%1$s AS t');

export const SMALL_TABLES = {
  title: `${TABLES} small tables, PostgreSQL to PostgreSQL`,
  rows: TABLES * ROWS,
  input: false,
  prepare: psql('$PG', `CREATE SCHEMA small;\n${forEach(CREATE)} \\gexec\nVACUUM ANALYZE;`),
  ours: `$BULKHAUL copy env:PG env:PG_TARGET --table 'small.*'`,
  reset: `psql -Xq "$PG_TARGET" -c 'DROP SCHEMA IF EXISTS small CASCADE' -c 'VACUUM' -c CHECKPOINT`,
  digest: psql(
    '$PG_TARGET',
    `SELECT 'SELECT count(*), sum(hashtextextended(line, 0)) FROM (' || string_agg(part, ' UNION ALL ') || ') AS lines'
     FROM (${EVERY_ROW}) AS parts (part) \\gexec`,
  ),
  // We may take 5 times as long.
  peers: [{ name: 'pg_dump | psql', command: 'pg_dump -n small "$PG" | psql -Xq "$PG_TARGET"', target: 0.2 }],
};
