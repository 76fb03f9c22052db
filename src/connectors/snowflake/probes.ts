// What Snowflake's documentation leaves open, and what the protocol of a publish rests on.

import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { BulkhaulError } from '../../core/errors.js';
import { type Bench as AnyBench, scratchName } from '../../database/probes/bench.js';
import {
  Contradicted,
  expectSame,
  needing,
  orError,
  type Probe,
  untestable,
  versionProbe,
} from '../../database/probes/probe.js';
import { publishingProbes } from '../../database/probes/publishing.js';
import { SCHEMA_RIGHTS } from '../../database/probes/rights.js';
import { contents, createScratch, fill, type Scratch, workPlace } from '../../database/probes/scratch.js';
import { roundTrip, VALUES_CHANGE, valueProbes } from '../../database/probes/values.js';
import { quoteName, quoteTable } from '../../database/sql/quoting.js';
import { ROW_REFUSED } from '../../database/wire/server-errors.js';
import { catalogueProbes } from './catalogue-probes.js';
import { takeNumber } from './claims.js';
import { quoteString, RESERVED_COLUMNS } from './dialect.js';
import { CANONICAL, copyInto, fileFormat } from './loading.js';
import { ignoringFailure } from './script.js';
import type { CommandRow, SnowflakeSession } from './session.js';
import { SMALL_FILE, withStageFolder } from './small-load.js';
import { Stage } from './stage.js';

type SnowflakeBench = AnyBench<SnowflakeSession>;

interface StagedProbe extends Scratch {
  put(content: string | Buffer): Promise<void>;
  copy(fields?: string[]): Promise<CommandRow>;
}

const PAIR = { id: 'NUMBER(38,0)', note: 'VARCHAR' };
const RIVAL_HEAD_START_MS = 300;

/** A table and one file on the stage, with nothing of ours between the file and COPY. */
async function withFile<T>(
  bench: SnowflakeBench,
  types: Record<string, string>,
  work: (staged: StagedProbe) => Promise<T>,
) {
  const scratch = await createScratch(bench, types);
  const session = await bench.session();
  return withStageFolder(session, bench.signal, (folder, put) => {
    const from = Stage.ofUser.path(folder);
    const copy = { table: scratch.sql, from, files: [{ name: SMALL_FILE }], format: fileFormat(CANONICAL) };
    return work({
      ...scratch,
      put: (content) => put(typeof content === 'string' ? gzipSync(content) : content),
      copy: async (fields) => (await session.records(copyInto({ ...copy, fields })))[0] ?? {},
    });
  });
}

const question = (
  id: string,
  title: string,
  types: Record<string, string>,
  ask: (staged: StagedProbe, bench: SnowflakeBench) => Promise<string>,
): Probe<SnowflakeBench> => ({
  id,
  title,
  run: (bench) => withFile(bench, types, (staged) => ask(staged, bench)),
});

const loadsAgain = ({ rows_loaded: rows }: CommandRow) => (Number(rows) > 0 ? 'It loads again' : 'It is skipped');

const uncast = (id: string, type: string, text: string) =>
  question(id, `Whether ${text} loads into ${type} without a cast`, { ...PAIR, note: type }, async (staged, bench) => {
    await staged.put(`1,${text}\n`);
    if ((await orError(staged.copy(), ROW_REFUSED)) instanceof BulkhaulError) return 'It is refused';
    return `It loads as ${(await contents(bench, staged))[0]?.[1]}`;
  });

const QUESTIONS = [
  question('gzip-members', 'Whether a gzip file of several members loads whole', PAIR, async ({ put, copy }) => {
    await put(Buffer.concat([gzipSync('1,a\n'), gzipSync('2,b\n')]));
    return `${(await copy()).rows_loaded} of 2 rows. Our segments have one member`;
  }),
  question('second-copy', 'What COPY says of a file that it has loaded', PAIR, async ({ put, copy }) => {
    await put('1,a\n');
    await copy();
    return String((await copy()).status);
  }),
  question('second-put', 'What becomes of a loaded file that is PUT again', PAIR, async ({ put, copy }) => {
    await put('1,a\n');
    await copy();
    await put('1,a\n');
    return loadsAgain(await copy());
  }),
  question('rollback-history', 'What becomes of a file whose COPY was rolled back', PAIR, async (staged, bench) => {
    await staged.put('1,a\n');
    await bench.query('BEGIN');
    await staged.copy();
    await bench.query('ROLLBACK');
    return loadsAgain(await staged.copy());
  }),
  question('file-names', "How COPY and METADATA$FILENAME spell a file's name", PAIR, async (staged, bench) => {
    await staged.put('1,a\n');
    const { file } = await staged.copy(['$1', 'METADATA$FILENAME']);
    return `${file} and ${(await contents(bench, staged))[0]?.[1]}`;
  }),
  question('wide-row', 'Whether a row of 18 MB loads', { a: 'VARCHAR', b: 'VARCHAR' }, async ({ put, copy }) => {
    await put(`${'a'.repeat(9e6)},${'b'.repeat(9e6)}\n`);
    return (await orError(copy(), ROW_REFUSED)) instanceof BulkhaulError ? 'It is refused' : 'It loads';
  }),
  uncast('short-boolean', 'BOOLEAN', 't'),
  uncast('long-infinity', 'FLOAT', '-Infinity'),
  uncast('zulu', 'TIMESTAMP_TZ(6)', '2024-05-01T10:00:00Z'),
  untestable<SnowflakeBench>(
    'parallel-files',
    'How many files the warehouse loads at once',
    'Only a large load would show it',
  ),
  untestable<SnowflakeBench>('swap-grants', 'Where grants go in a SWAP', 'No load uses SWAP'),
];

const ASSUMPTIONS: Probe<SnowflakeBench>[] = [
  {
    id: 'nul',
    title: 'Text keeps a NUL character',
    consequence: VALUES_CHANGE,
    run: (bench) => roundTrip(bench, { nul: [{ kind: 'text' }, 'a\0b', '\0'] }),
  },
  {
    id: 'special-floats',
    title: 'NaN and the infinities load',
    consequence: VALUES_CHANGE,
    run: (bench) => roundTrip(bench, { special: [{ kind: 'float', bits: 64 }, 'NaN', 'Infinity', '-Infinity'] }),
  },
  {
    id: 'one-column',
    title: 'A single column keeps a NULL, and a U+FEFF that starts the file',
    consequence: VALUES_CHANGE,
    async run(bench) {
      const scratch = await createScratch(bench, { note: 'VARCHAR' });
      const rows = [['\uFEFFmark'], [null]];
      await fill(bench, scratch, rows);
      expectSame('The table holds', await contents(bench, scratch), rows);
    },
  },
  {
    id: 'binary-cast',
    title: 'A binary value loads through the select list of a COPY',
    consequence:
      "A table of one binary column cannot be loaded, and an export's script fails on a table with both binary and float columns",
    async run(bench) {
      const scratch = await createScratch(bench, { bytes: 'BINARY' });
      await fill(bench, scratch, [['00ff']]);
      expectSame('The table holds', await contents(bench, scratch), [['00ff']]);
    },
  },
  {
    id: 'reserved-columns',
    title: 'A column may be named "current_date" and the like, in lower case',
    consequence: 'A column of such a name needs --rename',
    optional: true,
    async run(bench) {
      const names = RESERVED_COLUMNS.map((name) => name.toLowerCase());
      const { sql } = await createScratch(bench, Object.fromEntries(names.map((name) => [name, 'INT'])));
      await bench.query(`SELECT ${names.map((name) => quoteName(name)).join(', ')} FROM ${sql}`);
    },
  },
  {
    id: 'script-block',
    title: 'A block can ignore the failure of its statement',
    consequence: "An export's snowflake.sql stops where it creates the schema. A copy to snowflake:// does not",
    optional: true,
    async run(bench) {
      await bench.define(ignoringFailure(`DROP TABLE ${quoteTable(bench.reserve(await workPlace(bench)))}`));
    },
  },
  {
    id: 'blank-line',
    title: 'A blank line loads as NULL into a single column',
    consequence: 'The snowflake.sql of an export of one column fails on a NULL. A copy to snowflake:// does not',
    optional: true,
    run: (bench) =>
      withFile(bench, { note: 'VARCHAR' }, async (staged) => {
        await staged.put('a\n\n');
        await staged.copy(['$1']);
        expectSame('The table holds', await contents(bench, staged), [['a'], [null]]);
      }),
  },
  {
    id: 'literals',
    title: 'A string literal keeps its backslashes and quotes',
    consequence: 'Cursors, and names of files in the log, are changed',
    async run(bench) {
      const text = "\\n\\'\\\\ \n\\";
      expectSame('It came back as', await bench.value(`SELECT ${quoteString(text)}`), text);
    },
  },
  {
    id: 'control-row',
    title: 'Of two transactions that add the same entry to bulkhaul_log, one fails',
    consequence: 'Two runs on one table at the same time may both publish',
    async run(bench) {
      const texts = { TARGET: 'VARCHAR', LOAD_ID: 'VARCHAR', RUN: 'VARCHAR', EVENT: 'VARCHAR' };
      const { table } = await createScratch(bench, { ...texts, SEQ: 'INT', VERSION: 'INT', LOGGED_AT: 'TIMESTAMP_TZ' });
      const [first, second] = [await bench.session(), await bench.connect()];
      // The rival's session begins before either commit, so it need not see them.
      second.keep();
      await second.query('SELECT 1');
      // The first number makes the control row, and the second changes it.
      for (const seq of [1, 2]) {
        await first.execute('BEGIN');
        const won = await takeNumber(first, table, 'doctor', seq);
        const commit = sleep(RIVAL_HEAD_START_MS).then(() => first.execute('COMMIT'));
        const [rival] = await Promise.all([takeNumber(second, table, 'doctor', seq), commit]);
        expectSame(`Number ${seq} was taken by`, [won, rival], [true, false]);
      }
    },
  },
  {
    id: 'end-session',
    title: 'A transaction that was left open can be found by its name, and ended',
    consequence:
      'After a run is killed during its publish, the table stays locked until another load has waited for it and it has been idle for five minutes',
    async run(bench) {
      const scratch = await createScratch(bench, PAIR);
      const [session, other, label] = [await bench.session(), await bench.connect(), `${scratchName()} left open`];
      await bench.database.claims.label(other, label);
      await other.execute('BEGIN');
      await other.execute(`INSERT INTO ${scratch.sql} VALUES (1, 'a')`);
      await bench.database.claims.endSessions(session, label);
      await orError(other.execute('COMMIT'), 'connection_lost', 'statement_failed');
      if ((await contents(bench, scratch)).length > 0) throw new Contradicted('It could still commit');
    },
  },
];

export const probes: Probe<SnowflakeBench>[] = [
  versionProbe("SELECT 'Snowflake ' || CURRENT_VERSION()"),
  {
    id: 'warehouse',
    title: 'The session has a warehouse',
    consequence: 'Nothing can be read or loaded. Name one with ?warehouse=, on which the role has USAGE',
    async run(bench) {
      const warehouse = await bench.value('SELECT CURRENT_WAREHOUSE()');
      if (!warehouse) throw new Contradicted('The session has no warehouse');
      return warehouse;
    },
  },
  {
    id: SCHEMA_RIGHTS,
    title: 'The role may create tables in the work schema',
    consequence: 'This role can load nothing, unless --work-schema names another schema. Reading does not need it',
    needs: 'warehouse',
    run: async (bench) => (await createScratch(bench, PAIR)).table.schema,
  },
  ...needing<SnowflakeBench>(SCHEMA_RIGHTS, [
    ...valueProbes,
    ...publishingProbes,
    ...ASSUMPTIONS,
    ...catalogueProbes,
    ...QUESTIONS,
  ]),
];
