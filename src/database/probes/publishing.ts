// Each way of publishing, by the publisher itself. Its entries for bulkhaul_log are dropped.

import { parseOptions } from '../../spi/parse-options.js';
import { type Plan, RANK } from '../../spi/plan.js';
import type { Row } from '../../spi/session.js';
import { quoteTable } from '../sql/quoting.js';
import { History } from '../target/log-entries.js';
import { publicationOf } from '../target/publish/publication.js';
import { preparePublish } from '../target/publish/publisher.js';
import { createPrivateAs, type TablePlan, workTables } from '../target/staging/work-tables.js';
import type { Bench } from './bench.js';
import { expectSame, type Probe } from './probe.js';
import { attemptOf, contents, createScratch, fill, planOf } from './scratch.js';

/** Reads `1 2 3, 4 - 6` as two rows, in which `-` is NULL. */
const parse = (rows: string): Row[] =>
  rows.split(', ').map((row) => row.split(' ').map((value) => (value === '-' ? null : value)));

interface Case {
  mode: string;
  key?: number[];
  table?: Partial<TablePlan>;
  increment?: Plan['increment'];
  /** With it, each staged row ends in its rank. */
  precedence?: Plan['precedence'];
  before: string;
  staged: string;
  after: string;
}

const wholeNumber = ({ database }: Bench) => database.dialect.declare({ kind: 'integer', min: '0', max: '9999999999' });

async function publish(bench: Bench, { key, table, before, staged, after, ...rest }: Case): Promise<void> {
  const { database } = bench;
  const declared = wholeNumber(bench);
  const types = { id: declared, code: declared, version: declared };
  const target = await createScratch(bench, types);
  await fill(bench, target, parse(before));
  const base = planOf(target, 'insert', table);
  const plan: Plan = { ...base, ...rest, write: { ...base.write, key } };
  const rank = plan.precedence && { [RANK.name]: declared };
  const staging = await createScratch(bench, { ...types, ...rank }, workTables(plan).staging);
  const { rows, sums } = await fill(bench, staging, parse(staged));
  const options = parseOptions({ source: plan.source, target: plan.target, mode: plan.mode, key: key && 'id' });
  const session = await bench.session();
  const publication = publicationOf({
    database,
    session,
    plan,
    options,
    history: new History([], undefined),
    log: async () => {},
    warn() {},
    shielded: (work) => work(),
  });
  const { last } = await preparePublish(publication, [await attemptOf(bench.signal).receipt(rows, sums)]);
  expectSame('Before the commit, another session saw', await contents(bench, target), parse(before));
  await session.execute(String(last));
  expectSame('The table holds', await contents(bench, target), parse(after));
}

const probe = (id: string, title: string, what: string, example: Case): Probe<Bench> => ({
  id,
  title,
  consequence: `${what} fails, or leaves the wrong rows`,
  run: (bench) => publish(bench, example),
});

const privacy: Probe<Bench> = {
  id: 'private-staging',
  title: 'A work table can be made without the rights that its schema gives',
  consequence: 'Every load into a table that exists fails as it starts',
  async run(bench) {
    const target = await createScratch(bench, { id: wholeNumber(bench) });
    await fill(bench, target, [['1']]);
    const creating = { database: bench.database, session: await bench.session(), plan: planOf(target) };
    const work = bench.reserve(target.table);
    await bench.undisturbed(() => createPrivateAs(creating, work, `SELECT * FROM ${target.sql}`));
    expectSame('The work table holds', await contents(bench, { ...target, sql: quoteTable(work) }), [['1']]);
  },
};

export const publishingProbes = [
  privacy,
  probe('replace', 'A replace shows the old rows until it commits', '--mode replace', {
    mode: 'replace',
    before: '1 1 1',
    staged: '2 2 2',
    after: '2 2 2',
  }),
  probe('merge', 'A merge updates, inserts, and takes the latest of a repeated key', '--mode merge or update', {
    mode: 'merge',
    key: [0],
    table: { cursor: 2 },
    before: '1 1 1, 2 2 1',
    staged: '2 7 2, 2 8 3, 3 9 1',
    after: '1 1 1, 2 8 3, 3 9 1',
  }),
  probe('null-keys', 'A merge matches a key that is NULL', 'A merge whose key holds NULL', {
    mode: 'merge',
    key: [1],
    before: '1 - 1',
    staged: '2 - 2, 3 3 3',
    after: '2 - 2, 3 3 3',
  }),
  probe('newest-day', 'A merge of dated files takes the newest day of each key', 'A merge from a lake', {
    mode: 'merge',
    key: [0],
    precedence: {},
    before: '1 1 1',
    staged: '1 7 1 3, 1 8 1 4, 2 5 1 3, 2 6 1 5',
    after: '1 1 1, 2 6 1',
  }),
  probe('delete-keys', 'Rows are deleted by their keys', '--mode delete-keys or --delete-missing', {
    mode: 'delete-keys',
    key: [0],
    before: '1 1 1, 2 2 2',
    staged: '1 - -',
    after: '2 2 2',
  }),
  probe('append-new', 'An incremental append leaves out the rows it has', '--mode append with --cursor', {
    mode: 'append',
    table: { cursor: 2 },
    increment: { sameness: { known: '2', shared: { above: '2' } } },
    before: '1 - 1, 2 2 2',
    staged: '1 - 1, 2 9 2, 3 3 3',
    after: '1 - 1, 2 2 2, 3 3 3',
  }),
];
