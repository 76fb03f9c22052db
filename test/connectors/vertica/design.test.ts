// The design of a new table, and what comes with a schema.
import { beforeAll, describe, expect, test } from 'vitest';
import { copy, plan, resume, run } from '../../../src/app/index.js';
import { readScript } from '../../../src/connectors/vertica/design/script.js';
import { usePostgres, useVertica } from '../../support/databases.js';
import { cli, copied, refused } from '../../support/run.js';
import { fresh, scratchFile, scratchPath } from '../../support/scratch.js';

const [source, target, postgres] = [useVertica({}), useVertica({}), usePostgres()];
const ddlOf = (vertica, scope) => vertica.value(`SELECT EXPORT_OBJECTS('', '${scope}', false)`);

const SCHEMA = `
  CREATE SCHEMA dw;
  CREATE TABLE dw.customers (id INT NOT NULL, name VARCHAR(40) DEFAULT 'a; b', CONSTRAINT pk PRIMARY KEY (id) ENABLED,
    CONSTRAINT one_name UNIQUE (name)) ORDER BY name UNSEGMENTED ALL NODES;
  CREATE TABLE dw.sales (id INT PRIMARY KEY, customer INT CONSTRAINT buyer REFERENCES dw.customers, day DATE NOT NULL,
    "Net ""Amount""" NUMERIC(12,2) DEFAULT 0, CONSTRAINT paid CHECK ("Net ""Amount""" >= 0))
    PARTITION BY day GROUP BY CALENDAR_HIERARCHY_DAY(day, 2, 2);
  CREATE PROJECTION dw.sales_main (id ENCODING DELTAVAL, customer, day ENCODING RLE, "Net ""Amount""") AS
    SELECT id, customer, day, "Net ""Amount""" FROM dw.sales ORDER BY day, id SEGMENTED BY HASH(id) ALL NODES;
  CREATE PROJECTION dw.by_customer (customer ENCODING RLE, day) AS
    SELECT customer, day FROM dw.sales ORDER BY customer SEGMENTED BY HASH(customer) ALL NODES;
  COMMENT ON TABLE dw.sales IS 'One row for each sale';
  COMMENT ON COLUMN dw.sales.day IS 'The shop''s own date';
  INSERT INTO dw.customers VALUES (1, 'Ada'), (2, 'Émile');
  INSERT INTO dw.sales VALUES (1, 1, '2025-01-01', 9.5), (2, 2, '2025-03-01', NULL), (3, 1, '2026-01-01', 0);
  CREATE VIEW dw.z_named AS SELECT s.id, c.name FROM dw.sales s JOIN dw.customers c ON c.id = s.customer;
  CREATE VIEW dw.a_totals (who, sales) AS SELECT name, COUNT(*) FROM dw.z_named WHERE name <> '\${HOME} {yyyy}' GROUP BY 1;
  GRANT USAGE ON SCHEMA dw TO analyst;
  GRANT SELECT ON dw.sales, dw.a_totals TO analyst WITH GRANT OPTION;
  GRANT SELECT, INSERT ON dw.customers TO PUBLIC`;

beforeAll(async () => {
  await source.sql('CREATE USER analyst', SCHEMA);
  await target.sql('CREATE USER analyst');
});

describe('from Vertica', () => {
  const whole = (options?) => ({
    source: source.url,
    target: target.url,
    table: 'dw.*',
    with: 'views,grants',
    ...options,
  });
  const notes = ({ tables }) =>
    tables.flatMap(({ warnings }) => warnings).filter((text) => !/^Created the schema/.test(text));
  const stateOf = (vertica, schema = 'dw') =>
    Promise.all(
      [
        `SELECT object_name, child_object, comment FROM comments WHERE object_schema = '${schema}' ORDER BY 1, 2`,
        `SELECT object_type, grantee, privileges_description FROM grants WHERE '${schema}' IN (object_schema, object_name)
          AND object_name <> 'bulkhaul_log' ORDER BY 1, object_name, 2`,
        ...['customers', 'sales', 'z_named', 'a_totals'].map((name) => `SELECT * FROM ${schema}.${name} ORDER BY 1`),
      ].map((sql) => vertica.sql(sql)),
    );

  test('the plan lists what is left behind', async () => {
    const report = await copy(
      whole({ into: `${fresh()}.{table}`, exclude: 'customers', excludeColumns: 'day', dryRun: true }),
    );
    expect(notes(report)).toEqual([
      'The new table does not get the partitioning, because column "day" is not copied.',
      'The new table does not get the projection main, because column "day" is not copied.',
      'Left behind: the foreign key buyer of dw.sales, because dw.customers is not copied as it is.',
      'Left behind: the view dw.z_named, because dw.customers is not copied.',
      'Left behind: the view dw.a_totals, because dw.z_named is not copied.',
      expect.stringMatching(/^dw\.\* \(schema\) copies .*the rights of analyst on the schema dw/),
    ]);
  });

  test('a schema arrives with equal DDL and equal contents, and is the same after a second night', async () => {
    const unquoted = async (vertica) =>
      (await Promise.all(['customers', 'sales', 'z_named', 'a_totals'].map((name) => ddlOf(vertica, `dw.${name}`))))
        .join('\n')
        .replace(/"(dw|sales|customers|z_named)"/g, '$1');
    for (const mode of ['create', 'replace']) {
      const report = await copy(whole({ mode }));
      expect([report.error, notes(report)]).toEqual([null, []]);
      expect(report.tables.map(({ name }) => name)).toEqual(['dw.customers', 'dw.sales', 'dw.* (schema)']);
      expect(await unquoted(target)).toBe(await unquoted(source));
      expect(await stateOf(target)).toEqual(await stateOf(source));
    }
  });

  test('views follow their tables into another schema', async () => {
    const schema = fresh();
    expect((await copy(whole({ into: `${schema}.{table}`, workSchema: target.schema }))).error).toBeNull();
    expect(await ddlOf(target, schema)).not.toMatch(/\bdw\b/);
    expect(await stateOf(target, schema)).toEqual(await stateOf(source));
  });

  test('foreign keys come with no option, and one table alone says that it lacks them', async () => {
    const schema = fresh();
    await copy(whole({ into: `${schema}.{table}`, with: undefined }));
    expect(await ddlOf(target, schema)).toMatch(
      new RegExp(`buyer FOREIGN KEY .customer. references ${schema}.customers`),
    );
    expect(await ddlOf(target, schema)).not.toMatch(/VIEW/);
    const { warnings } = await plan(whole({ table: 'dw.sales', into: target.qualify(fresh()), with: undefined }));
    expect(warnings).toEqual(['The new table does not get the foreign key buyer.']);
  });

  test('projections follow new names, and take the columns that a load adds', async () => {
    const into = target.qualify(fresh());
    await copied(
      whole({
        table: 'dw.sales',
        with: undefined,
        into,
        rename: 'day=sold_on',
        audit: true,
        mode: 'history',
        key: 'id',
      }),
    );
    const ddl = await ddlOf(target, into);
    expect(ddl).toMatch(
      /_main\n\(\n id ENCODING DELTAVAL,\n customer,\n sold_on ENCODING RLE,.*_run_id,\n _valid_from,\n _valid_to\n\)/s,
    );
    expect(ddl).not.toMatch(/_super|PRIMARY KEY \(id\)/);
  });

  test("a schema's rights open no table that they do not open in the source", async () => {
    const schema = fresh();
    await source.sql(
      `CREATE SCHEMA ${schema}`,
      `CREATE TABLE ${schema}.pay (amount INT)`,
      `GRANT USAGE, SELECT ON SCHEMA ${schema} TO analyst`,
    );
    await target.sql(
      `CREATE SCHEMA ${schema} DEFAULT INCLUDE SCHEMA PRIVILEGES`,
      `CREATE TABLE ${schema}.other (a INT)`,
    );
    expect(notes(await copy(whole({ table: `${schema}.*` })))).toEqual([
      expect.stringMatching(/other tables of \w+ would inherit them/),
    ]);
    const mayRead = (name) => target.value(`SELECT HAS_TABLE_PRIVILEGE('analyst', '${schema}.${name}', 'SELECT')`);
    expect([await mayRead('pay'), await mayRead('other')]).toEqual(['f', 'f']);
    await target.sql(`DROP TABLE ${schema}.other`);
    expect(notes(await copy(whole({ table: `${schema}.*`, mode: 'replace' })))).toEqual([]);
    expect(await mayRead('pay')).toBe('f');
  });

  test('columns that are named like keywords, and a key that is referred to in another order, stay as they are', async () => {
    const schema = fresh();
    await source.sql(
      `CREATE SCHEMA ${schema}`,
      `CREATE TABLE ${schema}.p ("end" INT, "null" INT, PRIMARY KEY ("end", "null"), CONSTRAINT known CHECK ("end" IS NOT NULL))
        PARTITION BY CASE WHEN "end" > 1 THEN 1 ELSE 0 END`,
      `CREATE TABLE ${schema}.c (a INT, b INT, CONSTRAINT up FOREIGN KEY (a, b) REFERENCES ${schema}.p ("null", "end"))`,
      `INSERT INTO ${schema}.p VALUES (1, 2), (2, 1)`,
      `INSERT INTO ${schema}.c VALUES (1, 2)`,
    );
    expect((await copy(whole({ table: `${schema}.*`, chunks: 2, workSchema: target.schema }))).error).toBeNull();
    expect(await ddlOf(target, schema)).toBe(await ddlOf(source, schema));
  });

  test('no grant is copied beside an access policy', async () => {
    const schema = fresh();
    await source.sql(
      `CREATE SCHEMA ${schema}`,
      `CREATE TABLE ${schema}.pay (amount INT)`,
      `CREATE ACCESS POLICY ON ${schema}.pay FOR COLUMN amount CASE WHEN CURRENT_USER = 'dbadmin' THEN amount END ENABLE`,
      `GRANT SELECT ON ${schema}.pay TO analyst`,
    );
    const report = await copy(whole({ table: `${schema}.*`, enableRowSecurity: true }));
    expect(notes(report)).toContain(`Left behind: every grant, because ${schema}.pay may have an access policy.`);
    expect(await target.sql(`SELECT 1 FROM grants WHERE grantee = 'analyst' AND object_name = 'pay'`)).toEqual([]);
  });

  test.each(['copy', 'job'])('a view that cannot be created fails the %s, which a resume finishes', async (kind) => {
    const [schema, state] = [fresh(), scratchPath()];
    process.env.DESIGN_SOURCE = source.url;
    process.env.DESIGN_TARGET = target.url;
    target.simulator.fault({ on: /^CREATE VIEW \S+a_totals/, action: 'fail', error: { code: '42501', message: 'No' } });
    const given = whole({ source: 'env:DESIGN_SOURCE', target: 'env:DESIGN_TARGET', into: `${schema}.{table}` });
    const { source: from, target: to, ...entry } = given;
    const file = scratchFile(JSON.stringify({ source: from, target: to, tables: { all: entry } }), '.yaml');
    const report = await (kind === 'job' ? run({ file, state }) : copy({ ...given, state }));
    expect(report.error.message).toMatch(/Could not copy the view dw.a_totals/);
    const resumed = await resume({ state });
    expect([resumed.error, resumed.tables.length]).toEqual([null, 3]);
    expect(await stateOf(target, schema)).toEqual(await stateOf(source));
  });

  test.each([
    [{ table: 'dw.sales' }, /without a pattern/],
    [{ with: 'indexes' }, /must be views, grants or both/],
    [{ into: 'old_{table}' }, /cannot be copied when their tables get other names/],
  ])('--with beside %j is refused', async (options, message) => {
    expect((await refused(whole(options))).message).toMatch(message);
  });

  test("a cluster's script is read with its buddies, and with what a copy cannot have", () => {
    const projection = (name, hint, offset) => `CREATE PROJECTION s.${name} /*+${hint}*/ ( a ENCODING RLE, b, c ) AS
      SELECT t.a, t.b, t.c FROM s.t ORDER BY t.a, t.b SEGMENTED BY hash(t.a) ALL NODES OFFSET ${offset};`;
    const script = `CREATE SEQUENCE s.ids ;
      CREATE TABLE s.t ( a  IDENTITY , b int DEFAULT nextval('s.ids'), c int SET USING (SELECT 1) );
      ALTER TABLE s.t ADD CONSTRAINT its_key PRIMARY KEY (a) DISABLED;
      ${projection('t_b0', 'basename(t),createtype(L)', 0)} ${projection('t_b1', 'basename(t),createtype(L)', 1)}
      CREATE PROJECTION s.sums ( a, n ) AS SELECT t.a, count(*) AS n FROM s.t GROUP BY t.a;
      CREATE TEXT INDEX s.words ON s.t (a, b);
      SELECT MARK_DESIGN_KSAFE(1);`;
    const found = readScript(script, { schema: 's', name: 't', columns: [...'abc'].map((name) => ({ name })) });
    expect(found).toMatchObject({
      keyName: 'its_key',
      projections: [{ suffix: 'super', origin: 'L', orderBy: ['a', 'b'] }],
    });
    expect(found.left).toEqual(
      [/IDENTITY/, /sequence/, /fills "c"/, /projection sums/, /TEXT INDEX/].map((each) => expect.stringMatching(each)),
    );
  });
});

describe('from elsewhere', () => {
  beforeAll(() =>
    postgres.sql(
      ...Object.entries({ small: 9, large: 150_000 }).map(
        ([name, rows]) => `CREATE TABLE ${name} (day date NOT NULL, id int PRIMARY KEY, kind varchar(5));
          INSERT INTO ${name} SELECT '2025-01-01', n, 'a' FROM generate_series(1, ${rows}) n; ANALYZE ${name}`,
      ),
    ),
  );
  const ddl = async (...flags) => (await cli(['ddl', postgres.url, '--for', 'vertica', ...flags])).stdout;

  test.each([
    ['large', {}, 'ORDER BY "id" SEGMENTED BY HASH("id") ALL NODES'],
    ['small', {}, 'ORDER BY "id" UNSEGMENTED ALL NODES'],
    ['small', { mode: 'append' }, 'ORDER BY "id" SEGMENTED BY HASH("id") ALL NODES'],
    ['large', { segmentBy: 'none' }, 'ORDER BY "id" UNSEGMENTED ALL NODES'],
    [
      'small',
      { orderBy: 'day,id', segmentBy: 'day', partitionBy: 'day' },
      'ORDER BY "day", "id" SEGMENTED BY HASH("day") ALL NODES PARTITION BY day',
    ],
  ])('a %s table with %j is laid out as ddl prints it', async (table, options, layout) => {
    const { write } = await plan({ source: postgres.url, target: target.url, table, ...options });
    expect([write.table.form.layout, write.table.form.clause].filter(Boolean).join(' ')).toBe(layout);
    const flags = Object.entries(options).flatMap(([key, value]) => [`--${key.replace('By', '-by')}`, value]);
    expect(await ddl('--table', table, ...flags)).toContain(`) ${layout};`);
  });

  test('the options hold for a table that is created, and a later load passes them by', async () => {
    const into = target.qualify(fresh());
    const load = {
      source: postgres.url,
      target: target.url,
      table: 'small',
      into,
      mode: 'replace',
      orderBy: 'kind',
      partitionBy: 'day',
    };
    await copied(load);
    await copied(load);
    expect(await ddlOf(target, into)).toMatch(/PARTITION BY \(\w+\.day\).*ORDER BY \w+\.kind\nUNSEGMENTED/s);
  });

  test('they are refused for another database, and for a column that there is not', async () => {
    const { stderr } = await cli(['ddl', postgres.url, '--table', 'small', '--for', 'postgres', '--order-by', 'id']);
    expect(stderr).toMatch(/--order-by has no effect on a table of PostgreSQL/);
    const { message } = await refused({
      source: postgres.url,
      target: target.url,
      table: 'small',
      segmentBy: 'nothing',
    });
    expect(message).toMatch(/--segment-by.*nothing/);
  });
});
