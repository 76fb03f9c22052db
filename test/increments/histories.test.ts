// Writers with overlapping transactions take turns with default loads, also between two statements of a load, and some
// loads are killed. After a last load the target equals the source. BULKHAUL_TEST_HISTORIES sets how many histories.
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { resume } from '../../src/app/index.js';
import { startGate } from '../servers/gate.js';
import { createTable, useMysql, usePostgres, useVertica } from '../support/databases.js';
import { copied, startCli } from '../support/run.js';
import { fresh, scratchPath } from '../support/scratch.js';
import { plainReader, posingAsLarge, writerOn } from '../support/writers.js';

const [postgres, mysql, vertica, target] = [usePostgres(), useMysql(), useVertica(), usePostgres()];

/** Between them they meet each rule for late commits on each database that has it. */
const SOURCES = [
  { name: 'a PostgreSQL table', database: postgres },
  { name: 'a MySQL table', database: mysql },
  { name: 'a Vertica table', database: vertica },
  { name: 'a PostgreSQL view', database: postgres, view: true },
  { name: 'a MySQL table, without PROCESS', database: mysql, plain: true },
  { name: 'a large PostgreSQL table', database: postgres, large: true },
  { name: 'a Vertica view', database: vertica, view: true },
];
const FEEDS = [
  { mode: 'merge', key: 'id', cursor: 'at', deleteMissing: true },
  { mode: 'append', cursor: 'id' },
  { mode: 'merge', key: 'id', cursor: 'version', deleteMissing: true },
  { mode: 'append', cursor: 'at' },
  { mode: 'merge', key: 'id', changes: true, deleteMissing: true, softDelete: true, closed: '_deleted_at' },
  { mode: 'history', key: 'id', cursor: 'at', deleteMissing: true, closed: '_valid_to' },
];
const TIME = { postgres: 'TIMESTAMPTZ', mysql: 'DATETIME(6)', vertica: 'TIMESTAMPTZ' };
const WRITERS = 3;

const COUNT = Number(process.env.BULKHAUL_TEST_HISTORIES ?? SOURCES.length);
const HISTORIES = Array.from({ length: COUNT }, (_, seed) => ({
  seed,
  source: SOURCES[seed % SOURCES.length],
  // So that the first few have --changes from a table that has stamps.
  feed: FEEDS[(seed + 4) % FEEDS.length],
}));

const tally = { loads: 0, killed: 0, resumed: 0, commitsAfterALoad: 0, stepsWithinALoad: 0 };
afterAll(() => console.log(`Histories: ${JSON.stringify(tally)}`));

function dice(seed) {
  const rolls = fc.sample(fc.noBias(fc.nat(1e6)), { seed, numRuns: 4000 });
  let next = 0;
  return (sides) => rolls[next++ % rolls.length] % sides;
}

/** No writer ever waits for another: each keeps to rows that are free, and on Vertica to the locks that are. */
async function writersOf(database, table, changesRows, roll) {
  const now = database === mysql ? 'NOW(6)' : 'NOW()';
  const committed = new Set([1, 2]);
  const writers = [];
  while (writers.length < WRITERS) writers.push({ run: await writerOn(database), open: undefined });
  let serial = 2;

  async function end(writer, statement) {
    const { inserted, deleted, loads } = writer.open;
    await writer.run(statement);
    writer.open = undefined;
    if (statement === 'ROLLBACK') return;
    for (const id of inserted) committed.add(id);
    for (const id of deleted) committed.delete(id);
    if (loads < tally.loads) tally.commitsAfterALoad++;
  }

  async function step() {
    const writer = writers[roll(WRITERS)];
    const others = writers.flatMap((each) => (each !== writer && each.open) || []);
    if (!writer.open) {
      await writer.run('BEGIN');
      writer.open = { inserted: [], changed: [], deleted: [], loads: tally.loads };
    }
    const { inserted, changed, deleted } = writer.open;
    const action = roll(12);
    if (action < 4) return end(writer, action === 0 ? 'ROLLBACK' : 'COMMIT');
    if (action === 4 || (database === vertica && others.some((other) => other.changed.length > 0))) return;
    // Row 1 stays, since a source without rows would be refused.
    const free = [...committed].filter((id) => id > 1 && !others.some((other) => other.changed.includes(id)));
    const blocked = database === vertica && others.some((other) => other.inserted.length > 0);
    if (action < 9 || !changesRows || blocked || free.length === 0) {
      inserted.push(++serial);
      return writer.run(`INSERT INTO ${table} VALUES (${serial}, ${serial}, ${now}, ${roll(1000)})`);
    }
    const id = free[roll(free.length)];
    changed.push(id);
    if (action === 11) deleted.push(id);
    const change =
      action === 11
        ? `DELETE FROM ${table}`
        : `UPDATE ${table} SET version = ${++serial}, "at" = ${now}, v = ${roll(1000)}`;
    return writer.run(`${change} WHERE id = ${id}`);
  }

  let queue = Promise.resolve();
  return {
    steps(count) {
      for (let left = count; left > 0; left--) queue = queue.then(step);
      return queue;
    },
    async finish() {
      await queue;
      for (const writer of writers) if (writer.open) await end(writer, 'COMMIT');
    },
  };
}

test.each(HISTORIES)(
  'history $seed: $feed.mode by $feed.cursor from $source.name',
  async ({ seed, source, feed: { closed, ...feed } }) => {
    const { database } = source;
    const [roll, name] = [dice(seed), fresh()];
    const key = database === vertica ? '' : 'PRIMARY KEY';
    const definition = `id INT NOT NULL ${key}, version INT NOT NULL, "at" ${TIME[database.kind]} NOT NULL, v INT`;
    const table = await createTable(database, name, definition, ['1, 1, NOW(), 0', '2, 2, NOW(), 0']);
    if (source.view) await database.sql(`CREATE VIEW ${table}_view AS SELECT * FROM ${table}`);
    if (source.large)
      await database.sql(`CREATE INDEX ON ${table} ("at")`, `CREATE INDEX ON ${table} (version)`, posingAsLarge(table));
    const writers = await writersOf(database, table, feed.mode !== 'append', dice(seed + 1e6));
    const [from, to] = [
      await startGate(source.plain ? await plainReader(mysql) : database.url),
      await startGate(target.url),
    ];
    onTestFinished(() => Promise.all([from.close(), to.close()]));
    const addresses = { source: from.url, target: to.url };
    const options = {
      ...addresses,
      ...feed,
      table: source.view ? `${table}_view` : table,
      into: name,
      state: scratchPath(),
    };

    const interleave = async () => {
      if (roll(8) > 0) return;
      tally.stepsWithinALoad += 2;
      // A writer may be waiting for a lock of the load's.
      await Promise.race([writers.steps(2), sleep(100)]);
    };

    async function killed() {
      const flags = Object.entries({ ...feed, table: options.table, into: name, state: options.state }).flatMap(
        ([option, value]) =>
          value === true
            ? [`--${option.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`)}`]
            : [`--${option}`, value],
      );
      const { child, done } = startCli(['copy', from.url, to.url, ...flags]);
      let left = 30 + roll(110);
      to.before = async () => left-- === 0 && child.kill('SIGKILL');
      const { code, stderr } = await done;
      to.before = async () => {};
      if (code !== null) return expect(stderr).not.toContain('error');
      tally.killed++;
      if (roll(2) === 0) return;
      const { error } = await resume({ ...addresses, state: options.state });
      // One that was killed before it had a plan leaves nothing to resume.
      if (error) return expect(error.message).toMatch(/has no stopped run|could be resumed/);
      tally.resumed++;
    }

    from.before = interleave;
    for (let loads = 2 + roll(2); loads > 0; loads--) {
      await writers.steps(4 + roll(10));
      await (roll(5) === 0 ? killed() : copied(options));
      tally.loads++;
    }
    from.before = async () => {};
    await writers.finish();
    await copied(options);

    const rowsOf = (place, rows) => place.sql(`SELECT id, version, v FROM ${rows} ORDER BY id`);
    expect(await rowsOf(target, closed ? `${name} WHERE ${closed} IS NULL` : name)).toEqual(
      await rowsOf(database, table),
    );
    expect(await target.stagingTables()).toEqual([]);
  },
);
