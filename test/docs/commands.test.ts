// Runs each page of the manual in a shell, on servers of its own. BULKHAUL_TEST_RECORD=true writes the output into it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { text as readAll } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../scripts/servers/throwaway.js';
import { usePostgres, useSnowflake, useVertica } from '../support/databases.js';
import { BIN } from '../support/run.js';
import { scratchPath } from '../support/scratch.js';
import { isShown, PAGES, stepsOf } from './page.js';

const END = 'end of a step with exit code';

const SERVERS = {
  SHOP: () => usePostgres(),
  DW: () => useVertica({ database: 'dw' }),
  DR: () => useVertica({ database: 'dr' }),
  SNOW: () => useSnowflake({}),
};

/** One that goes to the background has ended its step once it has printed as many lines as the page shows. */
function scriptOf({ command, shown = '' }) {
  if (!command.endsWith(' &')) return `${command}\necho "${END} $?"`;
  const hasPrinted = `[ "$(wc -l < $out)" -ge ${shown.split('\n').length - 1} ] || ! kill -0 $!`;
  const started = `out=$(mktemp -p "$HOME"); ${command.slice(0, -2)} > $out 2>&1 &`;
  return `${started}\nuntil ${hasPrinted}; do sleep 0.1; done; cat $out; kill -0 $!; echo "${END} $?"`;
}

/** Gives each step's output and exit code. The reader's home has the checkout in `bulkhaul`. */
async function runInShell(steps, addresses, usesQueue) {
  const home = scratchPath();
  for (const folder of ['bin', 'work']) mkdirSync(`${home}/${folder}`, { recursive: true });
  symlinkSync(BIN, `${home}/bin/bulkhaul`);
  symlinkSync(process.cwd(), `${home}/bulkhaul`);
  const ports = { 5433: await freePort(), 8470: await freePort(), 6379: await freePort() };
  const { BULKHAUL_STATE, XDG_STATE_HOME, BULKHAUL_TEST_PSQL, BULKHAUL_TEST_REDIS_SERVER, ...rest } = process.env;
  const env = {
    ...{ ...rest, ...addresses, HOME: home, npm_config_update_notifier: 'false', NODE_NO_WARNINGS: '1' },
    PATH: [`${home}/bin`, dirname(process.execPath), dirname(BULKHAUL_TEST_PSQL ?? '.'), rest.PATH].join(delimiter),
  };
  const redis = `"${BULKHAUL_TEST_REDIS_SERVER}" --port 6379 --bind 127.0.0.1 --save '' --requirepass secret > /dev/null &
    until (: < /dev/tcp/127.0.0.1/6379) 2> /dev/null; do sleep 0.1; done; export QUEUE=redis://:secret@127.0.0.1:6379`;
  const script = ['exec 2>&1', usesQueue ? redis : '', ...steps.map(scriptOf)].join('\n');
  const shell = spawn('bash', ['-c', script.replace(/\b(5433|8470|6379)\b/g, (port) => ports[port])], {
    ...{ cwd: `${home}/work`, env, detached: true },
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const stopAll = () => {
    try {
      process.kill(-shell.pid, 'SIGKILL');
    } catch {
      // Nothing was left running.
    }
  };
  onTestFinished(stopAll);
  const [output] = await Promise.all([readAll(shell.stdout), once(shell, 'exit').then(stopAll)]);
  const asShown = Object.entries(ports).reduce(
    (text, [usual, free]) => text.replaceAll(`:${free}`, `:${usual}`),
    output.replaceAll(`${home}/work/`, '').replaceAll(home, '~'),
  );
  const results = asShown.matchAll(new RegExp(`(.*?)${END} (\\d+)\\n`, 'gs'));
  return [...results].map(([, printed, code]) => ({ printed, code: Number(code) }));
}

const pages = PAGES.filter((page) => /^(README|docs\/(?!contributing|benchmarks))/.test(page))
  .map((page) => ({ page, text: readFileSync(page, 'utf8') }))
  .filter(({ text }) => stepsOf(text).length > 0);

describe.each(pages)('$page', ({ page, text }) => {
  const steps = stepsOf(text);
  const commands = steps.map(({ command }) => command).join('\n');
  const uses = (name) => new RegExp(`(env:|\\$\\{?)${name}\\b`).test(commands) && !commands.includes(` ${name}=`);
  const servers = Object.entries(SERVERS).flatMap(([name, use]) => (uses(name) ? [[name, use()]] : []));

  test('prints what it shows', async () => {
    await Object.fromEntries(servers).SHOP?.sql(readFileSync('examples/shop.sql', 'utf8'));
    const addresses = Object.fromEntries(servers.map(([name, { url }]) => [name, url]));
    const results = await runInShell(steps, addresses, uses('QUEUE'));
    expect(results).toHaveLength(steps.length);
    const done = steps.map((step, at) => ({ ...step, ...results[at] }));
    const differing = done.filter(({ shown, printed }) => shown !== undefined && !isShown(shown, printed));
    if (process.env.BULKHAUL_TEST_RECORD) {
      const record = (rest, { place: [start, end], printed }) => rest.slice(0, start) + printed + rest.slice(end);
      writeFileSync(page, differing.splice(0).reduceRight(record, text));
    }
    for (const { command, shown, printed } of differing) expect.soft(printed, command).toBe(shown);
    for (const { command, printed, code } of done)
      expect.soft(code !== 0, `${command}\n${printed}`).toBe(/^error: |: different\./m.test(printed));
    for (const { command, shown, printed, code } of done)
      if (shown === undefined) expect.soft(code, `${command}\n${printed}`).toBe(0);
  });
});
