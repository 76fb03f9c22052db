import { basename, dirname, resolve } from 'node:path';
import { dayAt } from '../core/days.js';
import { type BulkhaulError, usageError } from '../core/errors.js';
import { parseSeconds } from '../core/units.js';
import type { RunVariables } from '../core/variables.js';
import { isTimeZone } from '../spi/options.js';
import type { RunInputs } from '../spi/run-inputs.js';
import { JobDocument, type Path, type YamlMapping, type YamlValue } from './document.js';
import { type JobEntry, readEntry } from './entry.js';
import { type Located, locate } from './entry-options.js';
import { hasPassword, type Override, overrideOf, overridesOf } from './inputs.js';
import { JOB_KEYS, nearest, optionKeys, RETRY_KEYS } from './keys.js';
import { type Schedule, scheduleOf } from './schedule.js';
import { JobVariables } from './variables.js';

export type WebhookKey = 'on_failure' | 'on_success';

interface RetryPolicy {
  times: number;
  seconds: number;
}

export interface JobFile {
  /** The file's name without its extension. */
  name: string;
  path: string;
  schedule: Schedule | undefined;
  maxSessions: number | undefined;
  /** Like the addresses, it still has the environment's variables. */
  queue: string | undefined;
  /** URLs, which may be secrets. */
  webhooks: Record<WebhookKey, string | undefined>;
  /** `on_failure`, with the environment's variables still in it. */
  alert: string | undefined;
  retry: RetryPolicy | undefined;
  entries: JobEntry[];
  /** The names under `vars`. */
  vars: string[];
  /** All that `--var` gave. */
  values: RunVariables;
  overrides: Override[];
  /** The zone of the run's date. Absent for the machine's own. */
  timezone: string | undefined;
  /** Whether it uses `${date}`. */
  dated: boolean;
  /** As they may be stored. */
  inputs: RunInputs & { date: string };
  /** Those that have been found so far, by their lines. */
  mistakes(): BulkhaulError[];
}

const LONGEST_RETRY_SECONDS = 86_400;

export const jobName = (path: string) => basename(path).replace(/\.ya?ml$/i, '');

function webhookText(document: JobDocument, key: WebhookKey, value: YamlValue | undefined) {
  return document.text(typeof value === 'object' ? document.mapping(value, [key], ['webhook']).webhook : value, [key]);
}

function webhookOf(document: JobDocument, key: WebhookKey, value: YamlValue | undefined, variables: JobVariables) {
  const [path, given] = [[key], webhookText(document, key, value)];
  const url = given && document.at(path, () => variables.value(given, 'secret'));
  if (value === undefined || (url && /^https?:\/\//.test(url) && URL.canParse(url))) return url;
  throw document.error(path, `${key} must be an http or https URL`);
}

/** A job's webhook, whatever else is wrong with its file. Undefined where even that cannot be read. */
export function readWebhook(path: string, key: WebhookKey, inputs: RunInputs = {}): string | undefined {
  try {
    const document = new JobDocument(path, [key, 'vars']);
    return webhookOf(document, key, document.root[key], new JobVariables(document, inputs));
  } catch {
    return undefined;
  }
}

function retryOf(document: JobDocument, value: YamlValue | undefined, variables: JobVariables) {
  if (value === undefined) return undefined;
  const given = document.mapping(value, ['retry'], RETRY_KEYS);
  const read = (key: string, otherwise: string, parse: (text: string) => number, rule: string) =>
    document.attemptAt(['retry', key], () => {
      const amount = parse(variables.value(document.text(given[key], ['retry', key]) ?? otherwise));
      if (Number.isNaN(amount)) throw usageError(`${key} must be ${rule}`);
      return amount;
    }) ?? 0;
  const count = (text: string) => (/^(\d\d?|100)$/.test(text) ? Number(text) : Number.NaN);
  const pause = (text: string) => (parseSeconds(text) <= LONGEST_RETRY_SECONDS ? parseSeconds(text) : Number.NaN);
  return {
    times: read('times', '3', count, 'a whole number from 0 to 100'),
    seconds: read('after', '1m', pause, 'a duration such as 90s or 10m, up to 1d'),
  };
}

function checkOrder(document: JobDocument, entries: JobEntry[]): void {
  const byName = new Map(entries.map((entry) => [entry.name, entry]));
  const cleared = new Set<string>();
  function visit({ name, after }: JobEntry, trail: string[]): void {
    const path: Path = ['tables', name, 'after'];
    const note = (problem: string, remedy?: string) => document.note(document.error(path, problem, remedy));
    for (const other of cleared.has(name) ? [] : after) {
      const earlier = byName.get(other);
      if (!earlier) note(`there is no entry "${other}"`, `The nearest is ${nearest(other, [...byName.keys()])}`);
      else if (trail.includes(other)) note(`after goes in a circle: ${[...trail, other].join(', ')}`);
      else visit(earlier, [...trail, other]);
    }
    cleared.add(name);
  }
  for (const entry of entries) visit(entry, [entry.name]);
}

/** Leaves out the values that may be secrets, and names them. It must follow every use of the variables. */
function storable({ var: given = {}, set = [] }: RunInputs, variables: JobVariables): RunInputs {
  const vars = Object.keys(given).filter((name) => !variables.mayStore(name));
  const sets = set.filter((item) => hasPassword(overrideOf(item)));
  return {
    var: Object.fromEntries(Object.entries(given).filter(([name]) => !vars.includes(name))),
    set: set.filter((item) => !sets.includes(item)),
    withheld: [...vars.map((name) => `--var ${name}`), ...sets.map((item) => `--set ${overrideOf(item).label}`)],
  };
}

/** Reads a job file, and notes the mistakes in its form. It throws only where it is not YAML, and connects to nothing. */
export function readJobFile(given: string, inputs: RunInputs = {}): JobFile {
  const [document, path] = [new JobDocument(given), resolve(given)];
  const root = document.mapping(document.root, [], JOB_KEYS);
  const variables = new JobVariables(document, inputs);
  const schedule = document.attempt(() => scheduleOf(document, root.schedule, variables));
  const shared: YamlMapping = Object.fromEntries(
    Object.entries(root).filter(([key]) => key === 'source' || key === 'target'),
  );
  const defaults =
    document.attempt(() => document.mapping(root.defaults, ['defaults'], [...optionKeys().keys()])) ?? {};
  const inherited: Located = new Map([
    ...locate(schedule?.timezone ? { timezone: schedule.timezone } : {}, ['schedule']),
    ...locate(shared, []),
    ...locate(defaults, ['defaults']),
  ]);

  const { timezone: usual } = defaults;
  const zone = typeof usual === 'string' && document.attemptAt(['defaults', 'timezone'], () => variables.value(usual));
  const timezone = schedule?.timezone ?? (zone && isTimeZone(zone) ? zone : undefined);
  const { firedAt = inputs.date ? undefined : Date.now(), folder: workingFolder = process.cwd() } = inputs;
  variables.date = inputs.date ?? dayAt(Number(firedAt), timezone);

  const overrides = overridesOf(inputs.set);
  const reading = { document, variables, inherited, overrides, folder: dirname(path), workingFolder };
  const tables = Object.entries(document.attempt(() => document.mapping(root.tables, ['tables'])) ?? {});
  if (tables.length === 0 && document.mistakes().length === 0)
    document.note(document.error(['tables'], 'the job has no tables', 'List them under tables'));
  const entries = tables.map(([name, value]) => readEntry(name, value, reading));
  checkOrder(document, entries);

  const maxSessions = document.attemptAt(['max_sessions'], () => {
    const text = variables.value(document.text(root.max_sessions, ['max_sessions']) ?? '');
    if (!/^([1-9]\d{0,3})?$/.test(text)) throw usageError('max_sessions must be a whole number from 1 to 9999');
    return Number(text) || undefined;
  });
  const queue = document.attemptAt(['queue'], () => variables.address(document.text(root.queue, ['queue']) ?? ''));
  const webhook = (key: WebhookKey) => document.attempt(() => webhookOf(document, key, root[key], variables));
  const webhooks = { on_failure: webhook('on_failure'), on_success: webhook('on_success') };
  const alert =
    webhooks.on_failure && variables.template(String(webhookText(document, 'on_failure', root.on_failure)), 'secret');
  const retry = document.attempt(() => retryOf(document, root.retry, variables));
  return {
    ...{ name: jobName(path), path, schedule, maxSessions, queue: queue || undefined, webhooks, alert, retry, entries },
    ...{ vars: variables.names, values: variables.given, overrides, timezone, dated: variables.dated },
    inputs: { ...storable(inputs, variables), folder: workingFolder, date: variables.date, firedAt },
    mistakes: () => document.mistakes(),
  };
}
