// A publish that commits by itself takes effect once, whichever way a server answers what the vendor leaves open.
import { cpSync } from 'node:fs';
import { afterEach, describe, expect, test } from 'vitest';
import { copy, plan, resume } from '../../../src/app/index.js';
import { proxyTo, useVertica } from '../../support/databases.js';
import { copied, refused, sleep } from '../../support/run.js';
import { fresh, scratchFile, scratchPath } from '../../support/scratch.js';

const COLUMNS = 'id INT NOT NULL, part INT, word VARCHAR(9)';
const HANDING = /^SELECT (COPY_TABLE|MOVE_PARTITIONS|SWAP_PARTITIONS)|^ALTER TABLE \S+, \S+ RENAME/;
const OLD = ['1 1 old', '2 2 old', '3 3 old'];
const NEW = ['4 2 new', '5 3 new'];
/** Its columns are not in the tables' order. */
const csv = (rows = NEW) =>
  scratchFile(`word,id,part\n${rows.map((row) => row.replace(/(\S*) (\S*) (\S*)/, '$3,$1,$2\n')).join('')}`);

function helpersFor(vertica) {
  afterEach(() => vertica.simulator.clearFaults());
  const insert = (into, rows) =>
    rows.map((row) => `INSERT INTO ${into} VALUES (${row.replace(/(\S+) (\S+) (\S+)/, "$1, $2, '$3'")})`);
  return {
    insert,
    async table(clause = '', columns = COLUMNS, rows = OLD) {
      const into = vertica.qualify(fresh());
      await vertica.sql(`CREATE TABLE ${into} (${columns}) ${clause}`, ...insert(into, rows));
      return into;
    },
    contents: async (into) =>
      (await vertica.sql(`SELECT id, part, word FROM ${into} ORDER BY 1, 3`)).map((row) => row.join(' ')),
  };
}

const WAYS = [
  { by: 'copy-table', clause: '', options: { mode: 'append', publish: 'partitions' }, after: [...OLD, ...NEW] },
  {
    by: 'move-partitions',
    clause: 'PARTITION BY part',
    options: { mode: 'append', publish: 'partitions' },
    after: [...OLD, ...NEW],
  },
  {
    by: 'swap-partitions',
    clause: 'PARTITION BY part GROUP BY MOD(part, 2)',
    options: { mode: 'replace', publish: 'partitions' },
    after: NEW,
  },
  { by: 'rename', clause: '', options: { mode: 'replace', publish: 'rename' }, after: NEW },
];

describe.each([[[]], [['hand-over-stays-open']]])('with the quirks %j', (quirks) => {
  const vertica = useVertica({ quirks });
  const { table, contents, insert } = helpersFor(vertica);

  describe.each(WAYS)('$by', ({ by, clause, options, after }) => {
    test.each(['before', 'after'])('takes effect once if the connection is lost %s it', async (when) => {
      const into = await table(clause);
      const load = { source: csv(), target: vertica.url, into, ...options };
      expect((await plan(load)).write.table.publishing.by).toBe(by);
      const others = await vertica.stagingTables();
      const fault = vertica.simulator.fault({ on: HANDING, action: 'drop', when });
      expect(await copied(load)).toMatchObject({ rowsInserted: 2, rowsDeleted: after === NEW ? 3 : 0 });
      expect([fault.hits, await contents(into), await vertica.stagingTables()]).toEqual([1, after, others]);
    });

    test('is found out by a resume, though others have written since', async () => {
      const [into, state] = [await table(clause), scratchPath()];
      vertica.simulator.fault({ on: /^INSERT INTO \S+bulkhaul_log.*"settled"/, action: 'drop' });
      const report = await copy({ source: csv(), target: vertica.url, into, ...options, retries: 0, state });
      expect(report.error.code).toBe('publish_unknown');
      await vertica.sql(...insert(into, ['8 9 other', '9 9 other']));
      const { error } = await resume({ state, target: vertica.url, retries: 0 });
      // Nothing tells a copy that was taken back from one whose rows were all changed.
      if (quirks.length > 0 && by === 'copy-table') return expect(error.code).toBe('publish_unknown');
      expect(error).toBeNull();
      const isRedone = quirks.length > 0 && by === 'swap-partitions';
      expect(await contents(into)).toEqual([...after, ...(isRedone ? [] : ['8 9 other', '9 9 other'])]);
    });
  });
});

describe('on a usual server', () => {
  const vertica = useVertica({});
  const { table, contents, insert } = helpersFor(vertica);
  const load = (into, options) => ({
    source: csv(),
    target: vertica.url,
    into,
    mode: 'append',
    publish: 'partitions',
    ...options,
  });

  /** Leaves an intent with no outcome. */
  async function stopped(options, when) {
    const state = scratchPath();
    vertica.simulator.fault({ on: HANDING, action: 'drop', when });
    expect((await copy({ ...options, retries: 0, state })).error.code).toBe('publish_unknown');
    return state;
  }

  test.each(['before', 'after'])('the same rows are appended again once, after a stop %s COPY_TABLE', async (when) => {
    const into = await table('', COLUMNS, NEW);
    await resume({ target: vertica.url, state: await stopped(load(into), when) });
    expect(await contents(into)).toEqual([NEW[0], NEW[0], NEW[1], NEW[1]]);
  });

  test.each([
    ['before', 2],
    ['after', 0],
  ])('a new run after a stop %s it loads the files that are still missing', async (when, rowsLoaded) => {
    const into = await table();
    const lake = scratchPath('/');
    cpSync(csv(), `${lake}2025-01-01/rows.csv`);
    const options = load(into, {
      source: `${lake}{yyyy}-{MM}-{dd}/*.csv`,
      filesSince: '2025-01-01',
      runDate: '2025-01-01',
    });
    await stopped(options, when);
    expect(await copied(options)).toMatchObject({ rowsLoaded });
    expect([await contents(into), await vertica.stagingTables()]).toEqual([[...OLD, ...NEW], []]);
  });

  test('a statement that is still on its way is ended before the resume judges', async () => {
    const [into, state, proxy] = [await table(), scratchPath(), await proxyTo(vertica)];
    const held = proxy.fault({ on: HANDING, action: 'stall' });
    const report = await copy({ ...load(into), target: proxy.url, state, timeout: 0.3 }, { sleep });
    expect(report.error).toBeNull();
    held.release?.();
    await expect.poll(() => vertica.simulator.sessions.filter(({ open }) => open)).toEqual([]);
    expect(await contents(into)).toEqual([...OLD, ...NEW]);
  });

  test('a table that was rebuilt since shows that it has the rows', async () => {
    const into = await table();
    const state = await stopped(load(into), 'after');
    await vertica.sql(
      `CREATE TABLE ${into}_2 AS SELECT * FROM ${into}`,
      `DROP TABLE ${into}`,
      `ALTER TABLE ${into}_2 RENAME TO ${into.split('.')[1]}`,
    );
    expect((await resume({ state, target: vertica.url })).error).toBeNull();
    expect(await contents(into)).toEqual([...OLD, ...NEW]);
  });

  test.each([
    ['DELETE FROM $ WHERE id = 4', [NEW[1]]],
    ["UPDATE $ SET word = 'seen' WHERE id > 3", ['4 2 seen', '5 3 seen']],
  ])('after %s nothing is guessed, and the error says how to go on', async (change, changed) => {
    const into = await table();
    const state = await stopped(load(into), 'after');
    await vertica.sql(change.replace('$', into));
    const { error } = await resume({ state, target: vertica.url, retries: 0 });
    expect(error.code).toBe('publish_unknown');
    expect((await refused(load(into))).code).toBe('publish_unknown');
    await vertica.sql(/has them, commit (.*)\. If not/.exec(error.message)[1]);
    expect((await resume({ state, target: vertica.url })).error).toBeNull();
    expect(await contents(into)).toEqual([...OLD, ...changed]);
  });

  describe('a slice', () => {
    async function sliced(where, rows = OLD) {
      const [from, into] = [await table('', COLUMNS, NEW), await table('PARTITION BY part', COLUMNS, rows)];
      return { into, options: load(into, { source: vertica.url, table: from, mode: 'replace-slice', where }) };
    }

    test('of whole partitions is swapped', async () => {
      const { into, options } = await sliced('part >= 2');
      vertica.simulator.ledger.clear();
      expect(await copied(options)).toMatchObject({ rowsDeleted: 2, warnings: [] });
      expect(await contents(into)).toEqual([OLD[0], ...NEW]);
      expect(vertica.simulator.ledger.of(into.split('.')[1])).toMatchObject({ rowsWritten: 0, deleteMarkers: 0 });
    });

    test('that shares a partition with other rows is refused', async () => {
      const { into, options } = await sliced('id >= 3');
      expect((await refused(options)).message).toMatch(/partitions from 2 to 3 also have rows outside the slice/);
      expect(await contents(into)).toEqual(OLD);
    });

    test('that stopped just then is not passed over by another load, and is mended by the same', async () => {
      const { into, options } = await sliced('id >= 2');
      const fault = vertica.simulator.fault({ on: HANDING, action: 'stall' });
      const stopping = stopped(options, 'after');
      await fault.reached;
      await vertica.sql(...insert(into, ['0 2 other']));
      fault.release();
      await stopping;
      expect((await refused(load(into))).message).toMatch(/Resume that run, or load the same slice again/);
      await copied({ ...options, publish: 'dml' });
      expect(await contents(into)).toEqual(['0 2 other', OLD[0], ...NEW]);
    });

    test('keeps a row outside it that arrives just before the swap', async () => {
      const { into, options } = await sliced('id >= 2');
      const fault = vertica.simulator.fault({ on: HANDING, action: 'stall' });
      const loading = copied(options);
      await fault.reached;
      await vertica.sql(...insert(into, ['0 2 other']));
      fault.release();
      await loading;
      expect(await contents(into)).toEqual(['0 2 other', OLD[0], ...NEW]);
    });
  });

  test('rows without a partition key are appended too, and are not left behind by a replace', async () => {
    const into = await table('PARTITION BY part');
    await copied(load(into, { source: csv(['4  new', '5 3 new']) }));
    expect(await contents(into)).toEqual([...OLD, '4  new', '5 3 new']);
    expect((await refused(load(into, { mode: 'replace' }))).message).toMatch(/NULL as their partition key/);
  });

  test("the table's enabled key refuses a repeat, and nothing is published", async () => {
    const into = await table('', `${COLUMNS}, PRIMARY KEY (id) ENABLED`);
    expect((await refused(load(into, { source: csv(['3 3 new', '4 4 new']) }))).message).toMatch(/Duplicate key/);
    expect([await contents(into), await vertica.stagingTables()]).toEqual([OLD, []]);
  });

  test.each([
    [{ unique: 'part' }, /--unique part fails for 2 values/],
    [{ maxGrowth: '10%' }, /--max-growth/],
    [{ mode: 'create' }, /already holds data/],
    [{ columns: 'id,word' }, /does not fill column "part"/],
    [{ mode: 'replace' }, /no partitions to swap/],
    [{ cursor: 'id' }, /cursor reads again/],
  ])('%j is refused before the rows are handed over', async (options, message) => {
    const into = await table();
    expect((await refused(load(into, options))).message).toMatch(message);
    expect(await contents(into)).toEqual(OLD);
  });

  describe('a large load with no option', () => {
    const large = () => csv(Array.from({ length: 100_000 }, (_, at) => `${at + 10} 1 new`));

    test('is published by DML where the server refuses the function', async () => {
      const into = await table();
      vertica.simulator.fault({ on: HANDING, action: 'fail', error: { code: '42V16', message: 'Unlike tables' } });
      const { warnings } = await copied(load(into, { source: large(), publish: undefined }));
      expect(warnings).toEqual([expect.stringMatching(/published by DML.*Unlike tables/)]);
      expect(await vertica.value(`SELECT COUNT(*) FROM ${into}`)).toBe('100003');
    });

    test('is planned as DML for a user who does not own the table', async () => {
      const [into, user] = [await table(), fresh()];
      await vertica.sql(
        `CREATE USER ${user} IDENTIFIED BY 'pw'`,
        `GRANT ALL ON SCHEMA ${vertica.schema} TO ${user}`,
        `GRANT ALL ON ${into} TO ${user}`,
      );
      const target = Object.assign(new URL(vertica.url), { username: user, password: 'pw' }).href;
      const { write } = await plan(load(into, { source: large(), target, publish: undefined, workSchema: 'public' }));
      expect(write.table.publishing).toEqual({
        by: 'dml',
        reason: "the user is neither the table's owner nor a superuser",
      });
    });
  });

  describe('--publish rename', () => {
    const renaming = (into, options?) => load(into, { mode: 'replace', publish: 'rename', ...options });

    test.each([undefined, 'public'])('keeps all that the table had, with the work schema %s', async (workSchema) => {
      const [owner, reader, name] = [fresh(), fresh(), fresh()];
      const into = vertica.qualify(name);
      await vertica.sql(
        `CREATE TABLE ${into} (id INT PRIMARY KEY ENABLED, part INT CHECK (part > 0), word VARCHAR(9) DEFAULT 'none' ENCODING RLE) ORDER BY word`,
        ...insert(into, OLD),
        ...[owner, reader].map((user) => `CREATE USER ${user}`),
        `GRANT SELECT ON ${into} TO ${reader} WITH GRANT OPTION`,
        `GRANT INSERT, DELETE ON ${into} TO PUBLIC`,
        `COMMENT ON COLUMN ${into}.word IS 'it''s a word'`,
        `ALTER TABLE ${into} INCLUDE SCHEMA PRIVILEGES`,
        `CREATE VIEW ${into}_v AS SELECT id FROM ${into}`,
        `ALTER TABLE ${into} OWNER TO ${owner}`,
      );
      const state = () =>
        Promise.all(
          [
            `SELECT EXPORT_OBJECTS('', '${into}', false)`,
            `SELECT grantee, grantor, privileges_description FROM grants WHERE object_name = '${name}' ORDER BY 1`,
            `SELECT child_object, comment FROM comments WHERE object_name = '${name}'`,
            `SELECT 1 FROM inheriting_objects WHERE object_name = '${name}'`,
          ].map((sql) => vertica.sql(sql)),
        );
      const before = await state();
      vertica.simulator.ledger.clear();
      expect(await copied(renaming(into, { workSchema }))).toMatchObject({ rowsDeleted: 3, warnings: [] });
      expect([await state(), await contents(into)]).toEqual([before, NEW]);
      expect(vertica.simulator.ledger.of(name)).toMatchObject({ rowsWritten: 2, deleteMarkers: 0 });
      expect(await vertica.value(`SELECT COUNT(*) FROM ${into}_v`)).toBe('2');
    });

    test.each([
      [(into) => `CREATE ACCESS POLICY ON ${into} FOR ROWS WHERE id > 0 ENABLE`, /access policy/],
      [(into) => `CREATE TABLE ${into}_child (id INT REFERENCES ${into})`, /would lose the foreign key of/],
    ])('is refused where something would not carry over (%#)', async (setUp, message) => {
      const into = await table('', `${COLUMNS}, PRIMARY KEY (id)`);
      await vertica.sql(setUp(into));
      expect(await refused(renaming(into))).toMatchObject({
        code: 'publish_refused',
        message: expect.stringMatching(message),
      });
    });

    test('leaves the columns of a table that a load made able to grow', async () => {
      const into = vertica.qualify(fresh());
      await copied(load(into));
      await copied(renaming(into));
      await copied(renaming(into, { publish: undefined, source: csv([`6 1 ${'x'.repeat(99)}`]) }));
      expect(await vertica.value(`SELECT LENGTH(word) FROM ${into}`)).toBe('99');
    });
  });

  test.each(WAYS)('$by that times out on a lock is tried again', async ({ clause, options, after }) => {
    const into = await table(clause);
    vertica.simulator.fault({ on: HANDING, action: 'fail', error: { code: '55V03', severity: 'ROLLBACK' } });
    await copied(load(into, options));
    expect(await contents(into)).toEqual(after);
  });

  test('a MERGE that the server refuses gives way to UPDATE and INSERT', async () => {
    const into = await table();
    vertica.simulator.fault({ on: /^MERGE/, action: 'fail', error: { code: '0A000', message: 'Not here' } });
    const report = await copied(
      load(into, { source: csv(['3 3 new', '4 4 new']), mode: 'merge', key: 'id', publish: undefined }),
    );
    expect(report).toMatchObject({ rowsInserted: 1, rowsUpdated: 1, warnings: [expect.stringMatching(/Not here/)] });
    expect(await contents(into)).toEqual([OLD[0], OLD[1], '3 3 new', '4 4 new']);
  });
});
