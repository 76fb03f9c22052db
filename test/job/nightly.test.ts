// The example job, for five nights. Each morning its tables are compared with a model that is kept here in plain objects.
import { createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { run, verify } from '../../src/app/index.js';
import { useDuckdb, usePostgres, useSnowflake, useVertica } from '../support/databases.js';
import { sharedData } from '../support/scratch.js';

const script = sharedData('chinook-postgresql.sql');
const [file, KEY] = ['examples/chinook-nightly.yaml', 'a key for the tests'];
const LONG_NAME = 'x'.repeat(900);

/** What happens in the shop before each night. */
const DAYS = [
  `INSERT INTO invoice VALUES (500, 1, '2026-02-28', NULL, NULL, NULL, 'Brazil', NULL, 5.5)`,
  `UPDATE customer SET city = 'Lyon' WHERE customer_id = 1; UPDATE customer SET company = 'Newco' WHERE customer_id = 2;
   INSERT INTO customer (customer_id, first_name, last_name, country, email) VALUES (60, 'Ada', 'Test', 'Peru', 'ada@example.com');
   UPDATE track SET genre_id = NULL, name = 'Renamed' WHERE track_id = 1; UPDATE track SET name = name WHERE track_id = 2;
   DELETE FROM track WHERE track_id IN (3, 4);
   INSERT INTO invoice VALUES (501, 60, '2026-03-01', NULL, NULL, NULL, 'Peru', NULL, 1.98)`,
  `ALTER TABLE track ALTER name TYPE varchar(1000); UPDATE track SET name = '${LONG_NAME}' WHERE track_id = 5;
   ALTER TABLE invoice ALTER total TYPE numeric(14, 2);
   INSERT INTO invoice VALUES (502, 2, '2026-03-02', NULL, NULL, NULL, 'Germany', NULL, 1234567890.12);
   ALTER TABLE customer ADD tier int; UPDATE customer SET tier = 1 WHERE customer_id = 3;
   DELETE FROM customer WHERE customer_id = 60`,
  `INSERT INTO invoice VALUES (503, 3, '2026-03-03', NULL, NULL, NULL, 'Canada', NULL, -7), (504, 3, '2026-03-03', NULL, NULL, NULL, 'Canada', NULL, 3);
   UPDATE customer SET country = 'Chile' WHERE customer_id = 1; UPDATE genre SET name = 'Stone' WHERE genre_id = 1`,
  `UPDATE invoice SET total = 7 WHERE invoice_id = 503;
   INSERT INTO customer (customer_id, first_name, last_name, country, email) VALUES (60, 'Ada', 'Test', 'Peru', 'ada@example.com');
   INSERT INTO track (track_id, name, media_type_id, milliseconds, unit_price) VALUES (3, 'Back', 1, 1, 0.99)`,
];
const BAD_NIGHT = 3;

const plain = (rows) =>
  rows.map((row) => row.map((value) => (/^-?\d+\.\d+$/.test(value) ? String(Number(value)) : value)));
const sorted = (rows) =>
  plain(rows)
    .map((row) => JSON.stringify(row))
    .sort();

class Model {
  versions = [];
  tracks = new Map();
  invoices = [];
  weeks = [];

  constructor(private readonly shop) {}

  async night(date, runId, { bad, tier }) {
    const { shop } = this;
    this.genres = [['0', 'Unknown'], ...(await shop.sql('SELECT genre_id, name FROM genre'))];
    const customers = await shop.sql(
      `SELECT customer_id, city, country, company, first_name || ' ' || last_name, email, ${tier} FROM customer`,
    );
    const current = new Map(this.versions.filter(({ open }) => open).map((version) => [version.row[0], version]));
    for (const version of current.values()) version.open = false;
    for (const row of customers) {
      row[5] = createHmac('sha256', KEY).update(row[5]).digest('hex');
      const old = current.get(row[0]);
      if (old && old.row[1] === row[1] && old.row[2] === row[2]) Object.assign(old, { row, open: true });
      else this.versions.push({ row, open: true });
    }
    const tracks = await shop.sql('SELECT track_id, name, COALESCE(genre_id, 0), bytes FROM track');
    const before = new Map([...this.tracks].map(([id, { row, gone }]) => [id, gone || String(row)]));
    for (const track of this.tracks.values()) track.gone = true;
    for (const row of tracks)
      this.tracks.set(row[0], {
        row,
        gone: false,
        run: before.get(row[0]) === String(row) ? this.tracks.get(row[0]).run : runId,
      });
    if (bad) return;
    this.invoices = await shop.sql('SELECT invoice_id, customer_id, total FROM invoice');
    const week = `invoice_date BETWEEN DATE '${date}' - 7 AND DATE '${date}' - 1`;
    this.weeks.push(
      ...(await shop.sql(`SELECT '${date}', billing_country, SUM(total) FROM invoice WHERE ${week} GROUP BY 2`)),
    );
  }

  /** By the query that must give them. */
  rows(schema, tier) {
    const flag = (column) => `CASE WHEN ${column} IS NULL THEN 'no' ELSE 'yes' END`;
    const yes = (truth) => (truth ? 'yes' : 'no');
    return {
      [`SELECT genre_id, name FROM ${schema}.genre`]: this.genres,
      [`SELECT customer_id, city, country, company, full_name, email, ${tier}, ${flag('_valid_to')} FROM ${schema}.customer`]:
        this.versions.map(({ row, open }) => [...row, yes(!open)]),
      [`SELECT track_id, name, genre_id, bytes, ${flag('_deleted_at')}, _run_id FROM ${schema}.track`]: [
        ...this.tracks.values(),
      ].map(({ row, gone, run }) => [...row, yes(gone), run]),
      [`SELECT invoice_id, customer_id, total FROM ${schema}.invoice`]: this.invoices,
      [`SELECT CAST(report_date AS VARCHAR), country, total FROM ${schema}.last_week`]: this.weeks,
      [`SELECT a.customer_id FROM ${schema}.customer a JOIN ${schema}.customer b ON a.customer_id = b.customer_id
        WHERE a._valid_from < b._valid_from AND (a._valid_to IS NULL OR a._valid_to > b._valid_from)`]: [],
    };
  }
}

describe.runIf(script)('the nightly job over Chinook', () => {
  const [shop, ...targets] = [usePostgres(), usePostgres(), useDuckdb(), useVertica(), useSnowflake()];

  test.each(targets)('runs for five nights into $kind', async (target) => {
    const chinook = readFileSync(script, 'utf8').split('\\c chinook;')[1];
    // The shop's rows come and go here without regard to each other.
    await shop.sql(
      'DROP SCHEMA public CASCADE; CREATE SCHEMA public',
      chinook.replace(/ALTER TABLE \w+ ADD CONSTRAINT \w+\s+FOREIGN KEY[^;]*;/g, ''),
    );
    // Only the command and the service call these.
    const hooks = 'http://127.0.0.1:9';
    const env = {
      SHOP_URL: shop.url,
      WAREHOUSE_URL: target.url,
      BULKHAUL_HASH_KEY: KEY,
      HEARTBEAT_URL: `${hooks}/done`,
      ALERT_URL: `${hooks}/alert`,
    };
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    const [model, schema] = [new Model(shop), target.schema ?? 'dw'];
    const job = { file, var: [`schema=${schema}`] };

    for (const [night, sql] of DAYS.entries()) {
      await shop.sql(sql);
      const [date, bad, tier] = [
        `2026-03-0${night + 1}`,
        night === BAD_NIGHT,
        night < 2 ? 'CAST(NULL AS INT)' : 'tier',
      ];
      const report = await run({ ...job, date });
      const tables = Object.fromEntries(report.tables.map((table) => [table.name, table]));
      if (bad) {
        expect(report.error).toMatchObject({
          code: 'check_failed',
          message: expect.stringMatching(/total >= 0 fails for 1 row: invoice_id = "503", total = "-7/i),
        });
        expect([tables.customers.status, tables.last_week.status]).toEqual(['succeeded', 'skipped']);
      } else expect(report.error).toBeNull();
      if (night === 1) expect(tables.tracks).toMatchObject({ rowsRead: 2, rowsUpdated: 1, rowsDeleted: 2 });
      if (night === 2) {
        const changes = report.tables.flatMap(({ schemaChanges = [] }) =>
          schemaChanges.map(({ change, column }) => `${change} ${column.toLowerCase()}`),
        );
        // DuckDB's text has no width.
        expect(changes).toEqual(['added tier', ...(target.kind === 'duckdb' ? [] : ['widened name']), 'widened total']);
      }
      await model.night(date, report.run, { bad, tier });
      for (const [query, rows] of Object.entries(model.rows(schema, tier)))
        expect(sorted(await target.sql(query)), `night ${night + 1}: ${query}`).toEqual(sorted(rows));
    }

    const verified = await verify({ ...job, date: '2026-03-05' });
    expect(verified.tables.map(({ status, difference, error }) => error ?? difference ?? status)).toEqual(
      Array(5).fill('equal'),
    );
    expect(await target.stagingTables()).toEqual([]);
  });
});
