// A made-up warehouse for the dashboard: a folder of nightly jobs, and their history as copies of one real run.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import { run } from '../../dist/app/index.js';
import { root } from '../shell.js';

const DAY_MS = 86_400_000;
const SYSTEMS = 'billing crm erp finance hr logistics marketing shop support web'.split(' ');
const REGIONS = 'apac at ch de es fr it nl uk us'.split(' ');
const NOUNS = 'customers orders order_lines invoices payments products prices stock returns visits'.split(' ');
const COLUMNS = 'id customer product region status note amount tax quantity price created updated'.split(' ');
const PUT_RESULT = readFileSync(new URL('sql/state/put-result.sql', root), 'utf8');

/** The first job has 60 tables, and the others 10. */
export const jobNameAt = (at) => (at === 0 ? 'warehouse' : `${SYSTEMS[at % 10]}-${REGIONS[Math.floor(at / 10) % 10]}`);
const tablesOf = (at) =>
  at === 0 ? SYSTEMS.slice(0, 6).flatMap((system) => NOUNS.map((noun) => `${system}.${noun}`)) : NOUNS;

const jobText = (job, tables) => `schedule: { cron: "30 2 * * *", timezone: UTC }
defaults: { mode: replace, max_rejects: 10000 }
tables:
${tables.map((table) => `  ${table}: { source: in.csv, target: "out/${job}/${table}/" }`).join('\n')}
`;

function seeded(seed) {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

const failure = (code, message) => ({ code, side: 'target', message, remedy: null });
const NO_EMAIL = failure(
  'check_failed',
  '--not-null email: 12 rows have none. Nothing was published: correct the source, or the check.',
);
const NO_ANSWER = failure('connect_failed', 'Cannot connect to the source: it did not answer. Check that it is up.');

/** What went wrong last night, by job and position. */
function troubleOf(job, position, rejected) {
  if (job === 0 && position === 10) return { status: 'failed', error: NO_EMAIL };
  if (job === 0 && position === 21)
    return { schemaChanges: [{ change: 'added', column: 'channel', from: null, to: 'varchar(40)' }] };
  if ((job === 0 && position === 3) || (job === 2 && position === 1)) return rejected;
  if (job === 3 && position === 0) return { warnings: ['The source went back, so the whole table was read.'] };
  return {};
}

async function modelRun(folder, state, badRows) {
  const good = COLUMNS.map((_, at) => at).join(',');
  const bad = Array.from({ length: badRows }, (_, at) => (at % 4 ? `${good},extra` : `${at},short`));
  writeFileSync(join(folder, 'in.csv'), `${[COLUMNS.join(','), good, good, ...bad].join('\n')}\n`);
  const file = join(folder, '.model.yaml');
  writeFileSync(file, jobText('model', ['model']));
  const { error } = await run({ file, state });
  if (error) throw new Error(error.message);
}

/** Gives the id of the large job's last run. */
export async function makeWarehouse({ folder, state, jobs, days, badRows = 130 }) {
  mkdirSync(folder, { recursive: true });
  await modelRun(folder, state, badRows);
  const database = new Database(join(state, 'state.db'));
  const [{ task, plan, report: stored }] = database.prepare('SELECT * FROM run_tables').all();
  const { rowsRejected, rejectsFile, ...model } = JSON.parse(stored);
  const [addRun, addTable, addAttempt, addPart, putResult] = [
    "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, 'made-up', 0, ?, ?, ?, ?, 0)",
    'INSERT INTO run_tables VALUES (?, ?, ?, ?, ?, ?, ?)',
    'INSERT INTO attempts VALUES (?, ?, ?, 1, ?, ?, ?, NULL, NULL)',
    "INSERT INTO earlier_parts VALUES (?, 'schedule', 'failed', 0, ?, ?, ?, 2)",
    PUT_RESULT,
  ].map((sql) => database.prepare(sql));
  const random = seeded(2026);
  const iso = (time) => new Date(time).toISOString();
  const lastNight = Math.floor((Date.now() - 4 * 3_600_000) / DAY_MS) * DAY_MS + 2.5 * 3_600_000;
  const idOf = (job, started) =>
    `${iso(started).slice(0, 19).replace(/[-:]/g, '').replace('T', '-')}-${String(job).padStart(6, '0')}`;

  function addNight(job, ago) {
    const [name, started] = [jobNameAt(job), lastNight - ago * DAY_MS];
    const id = idOf(job, started);
    const streams = [0, 0, 0, 0];
    const tables = tablesOf(job).map((table, position) => {
      const usual = 4000 * 2 ** ((position * 7 + job) % 10) * (1 + (days - ago) / 300) * (0.95 + random() / 10);
      const rows = Math.round(usual * (ago === 9 ? 0.2 : 1));
      const seconds =
        Math.round((1 + rows / 60_000) * (ago === 0 && position === 7 ? 3000 : 900 + 200 * random())) / 1000;
      const stream = streams.indexOf(Math.min(...streams));
      streams[stream] += seconds;
      const counts = {
        rowsInserted: Math.round(rows * 0.7),
        rowsUpdated: rows - Math.round(rows * 0.7),
        rowsDeleted: position % 3 ? 0 : rows >> 7,
      };
      const report = {
        ...{ ...model, name: table, rowsRead: rows, rowsLoaded: rows, ...counts, bytes: rows * 160, seconds },
        ...{ rowsRejected: 0, rejectsFile: null, warnings: [] },
        ...(ago === 0 && troubleOf(job, position, { rowsRejected, rejectsFile })),
      };
      return { report, ended: started + streams[stream] * 1000 };
    });
    const { error = null } = tables.find(({ report }) => report.error)?.report ?? {};
    const [seconds, resumed] = [Math.max(...streams), ago === 0 && job === 4];
    const times = [iso(started), iso(started + seconds * 1000), iso(started), seconds];
    const why = [join(folder, `${name}.yaml`), resumed ? 'retry' : 'schedule'];
    addRun.run([id, name, error ? 'failed' : 'succeeded', error && JSON.stringify(error), ...times, ...why]);
    if (resumed)
      addPart.run([
        id,
        JSON.stringify(NO_ANSWER),
        iso(started),
        iso(Math.max(started + 2000, Date.now() - DAY_MS / 2)),
      ]);
    for (const [position, { report, ended }] of tables.entries()) {
      addTable.run([
        id,
        position,
        task,
        `${name} ${position}`,
        report.error ? 'loading' : 'published',
        plan,
        JSON.stringify(report),
      ]);
      putResult.run([id, position, Number(!report.error), iso(ended)]);
      for (const chunk of [0, 1, 2, 3])
        addAttempt.run([
          id,
          position,
          chunk,
          report.rowsRead >> 2,
          report.seconds / 2,
          iso(ended - (chunk < 2 ? report.seconds * 500 : 0)),
        ]);
    }
  }

  database.exec('BEGIN; DELETE FROM attempts; DELETE FROM table_results; DELETE FROM run_tables; DELETE FROM runs');
  for (let ago = days - 1; ago >= 0; ago--) for (let job = 0; job < jobs; job++) addNight(job, ago);
  database.exec('COMMIT');
  database.close();
  for (let job = 0; job < jobs; job++)
    writeFileSync(join(folder, `${jobNameAt(job)}.yaml`), jobText(jobNameAt(job), tablesOf(job)));
  return idOf(0, lastNight);
}
