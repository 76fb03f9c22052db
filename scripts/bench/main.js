// Runs bulkhaul and each peer in turn, checks that they made the same, and prints how they compare.
import '../build.js';
import { spawnSync } from 'node:child_process';
import { parseArgs } from 'node:util';
import { root } from '../shell.js';
import { timeDashboard } from './dashboard.js';
import { JOBS } from './jobs.js';
import { openSetting, STORED_ROWS } from './setting.js';

const [MOST_MB, MOST_PAGE_MS] = [200, 200];
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rows: { type: 'string', default: '3000000' },
    runs: { type: 'string', default: '3' },
    'no-scale': { type: 'boolean' },
  },
});
const [rows, runs] = [Number(values.rows), Number(values.runs)];
const known = [...Object.keys(JOBS), 'dashboard'];
const wanted = positionals.length > 0 ? positionals : known;
const names = wanted.filter((name) => name !== 'dashboard');
if (!(rows > 0) || rows % STORED_ROWS !== 0 || !(runs >= 1) || names.some((name) => !JOBS[name])) {
  throw new Error(`--rows is a multiple of ${STORED_ROWS}, --runs is 1 or more, and the jobs are ${known.join(', ')}`);
}

const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
const printRow = (...cells) =>
  console.log(`| ${cells.map((cell) => String(cell).replaceAll('|', '\\|')).join(' | ')} |`);

function printHead(...cells) {
  console.log();
  printRow(...cells);
  printRow(...cells.map(() => '-'));
}

function verdict(target, met) {
  if (!met) process.exitCode = 1;
  return `${target}: ${met ? 'met' : 'missed'}`;
}

/** CPU is the command's own, without the servers'. Memory is the peak of its largest process. */
function measure({ shell, time }, job, command, before = '') {
  shell(`rm -rf ./*; ${job.reset ?? 'true'}; sync; ${before}`);
  const quoted = `'${command.replaceAll("'", "'\\''")}'`;
  const result = shell(`${time} -o ../time -f '%e %U %S %M' bash -eo pipefail -c ${quoted} >/dev/null; cat ../time`);
  const [seconds, user, system, kilobytes] = result.split(' ').map(Number);
  const bytes = Number(
    shell(`find . -regex '.*[.]\\(gz\\|parquet\\)' -printf '%s\\n' | awk '{ sum += $1 } END { printf "%.0f", sum }'`),
  );
  return { seconds, cpu: user + system, megabytes: (kilobytes * 1024) / 1e6, bytes };
}

function compare(setting, job) {
  const entrants = [{ name: 'bulkhaul', command: job.ours }, ...job.peers].map((entrant) => ({
    ...entrant,
    results: [],
  }));
  const [ours] = entrants;
  setting.shell(job.prepare ?? 'true');
  const expected = job.rows ?? Math.floor(rows * (job.share ?? 1));
  for (const entrant of entrants) {
    const result = measure(setting, job, entrant.command, job.beforeCheck);
    if (!job.beforeCheck) entrant.results.push(result);
    entrant.digest = setting.shell(job.digest);
    if (entrant.digest !== ours.digest || Number.parseInt(entrant.digest, 10) !== expected) {
      throw new Error(`${job.title}: ${entrant.name} made ${entrant.digest}, and bulkhaul ${ours.digest}`);
    }
  }
  while (ours.results.length < runs) {
    for (const { command, results } of entrants) results.push(measure(setting, job, command));
  }
  const gigabytes = job.input !== false && Number(setting.shell(`stat -c %s "${job.input ?? '$CSV'}"`)) / 1e9;
  const of = ({ results }, figure) => median(results.map((result) => result[figure]));
  for (const entrant of entrants) {
    const { name, results, target, mostLarger } = entrant;
    const ratio = median(results.map(({ seconds }, run) => seconds / ours.results[run].seconds));
    const smallEnough = !mostLarger || of(ours, 'bytes') <= mostLarger * of(entrant, 'bytes');
    printRow(
      entrant === ours ? job.title : '',
      name,
      ...['seconds', 'cpu'].map((figure) => of(entrant, figure).toFixed(1)),
      gigabytes ? (of(entrant, 'cpu') / gigabytes).toFixed(1) : '',
      Math.max(...results.map(({ megabytes }) => megabytes)).toFixed(0),
      of(entrant, 'bytes') ? (of(entrant, 'bytes') / 1e6).toFixed(0) : '',
      entrant === ours ? '' : ratio.toFixed(2),
      target ? verdict(target, ratio >= target && smallEnough) : '',
    );
  }
  return of(ours, 'seconds');
}

function compareStart() {
  const time = (args) => {
    const started = performance.now();
    spawnSync(process.execPath, args, { cwd: root });
    return performance.now() - started;
  };
  const pairs = Array.from({ length: 21 }, () => [time(['dist/cli/main.js', '--help']), time(['-e', '0'])]);
  const [ours, bare] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
  const result = verdict('At most 3', ours <= 3 * bare);
  console.log(
    `\`bulkhaul --help\` takes ${ours.toFixed(0)} ms, ${(ours / bare).toFixed(1)} times \`node -e 0\`. ${result}.`,
  );
}

async function withSetting(count, use) {
  console.error(`Building ${count.toLocaleString('en')} rows`);
  const setting = await openSetting(count);
  try {
    return use(setting);
  } finally {
    await setting.close();
  }
}

async function compareLoads() {
  compareStart();
  const seconds = await withSetting(rows, (setting) => {
    printHead(
      'Job',
      'Tool',
      'Seconds',
      'CPU seconds',
      'For each GB',
      'Peak MB',
      'Output MB',
      'We are faster by',
      'Target',
    );
    return names.map((name) => compare(setting, JOBS[name]));
  });
  if (!values['no-scale']) {
    await withSetting(10 * rows, (setting) => {
      printHead('At ten times the rows', 'Seconds', 'Times as long', 'Target', 'Peak MB', 'Target');
      for (const [at, job] of names.map((name) => JOBS[name]).entries()) {
        if (job.prepare) continue;
        const large = measure(setting, job, job.ours);
        const ratio = large.seconds / seconds[at];
        const figures = [large.seconds.toFixed(0), ratio.toFixed(1), verdict(11, ratio <= 11)];
        const most = job.mostMegabytes ?? MOST_MB;
        printRow(job.title, ...figures, large.megabytes.toFixed(0), verdict(most, large.megabytes < most));
      }
    });
  }
}

async function checkDashboard() {
  const pages = await timeDashboard();
  printHead('Page', 'Median ms', 'Slowest ms', 'Target');
  for (const { title, times } of pages)
    printRow(
      title,
      median(times).toFixed(0),
      Math.max(...times).toFixed(0),
      verdict(MOST_PAGE_MS, median(times) < MOST_PAGE_MS),
    );
}

if (names.length > 0) await compareLoads();
if (wanted.includes('dashboard')) await checkDashboard();
