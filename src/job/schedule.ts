import { Cron } from 'croner';
import { dayAt } from '../core/days.js';
import { usageError } from '../core/errors.js';
import { isTimeZone } from '../spi/options.js';
import type { JobDocument, YamlValue } from './document.js';
import { SCHEDULE_KEYS } from './keys.js';
import type { JobVariables } from './variables.js';

export interface Schedule {
  cron: string;
  /** Absent for the machine's own. */
  timezone: string | undefined;
}

export const zoneOf = ({ timezone }: Schedule) => timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;

/** The first firing after an instant. Where the clocks change, a time that the pattern spells out fires once. */
export function nextFiring(schedule: Schedule, after: number): number | undefined {
  const pattern = new Cron(schedule.cron, { timezone: zoneOf(schedule), fixedTimeRule: 'no-wildcard' });
  return pattern.nextRun(new Date(after))?.getTime();
}

/** The last firing that is due, or with `sameDay` the last of those on the day of the `first`. */
export function lastFiring(schedule: Schedule, first: number, now: number, sameDay: boolean): number {
  const dayOf = (instant: number) => sameDay && dayAt(instant, schedule.timezone);
  let last = first;
  // By halves, since a frequent job may have missed a great many.
  for (let step = now - first; step >= 250; step /= 2) {
    const next = nextFiring(schedule, last + step);
    if (next !== undefined && next <= now && dayOf(next) === dayOf(first)) last = next;
  }
  return last;
}

export function scheduleOf(document: JobDocument, value: YamlValue | undefined, variables: JobVariables) {
  if (value === undefined) return undefined;
  const given = typeof value === 'string' ? { cron: value } : document.mapping(value, ['schedule'], SCHEDULE_KEYS);
  const [cron = '', zone] = SCHEDULE_KEYS.map((key) =>
    document.at(['schedule', key], () => {
      const text = document.text(given[key], ['schedule', key]);
      return text && variables.value(text);
    }),
  );
  const timezone = zone && isTimeZone(zone) ? zone : undefined;
  if (zone && !timezone)
    document.note(
      document.error(['schedule', 'timezone'], `${zone} is not a time zone`, 'Use one such as Europe/Paris'),
    );
  document.at(['schedule', 'cron'], () => {
    const remedy = 'Use five fields, such as "0 2 * * *"';
    if (!/^@|\s/.test(cron) || cron.includes(':')) throw usageError('the schedule has no cron pattern', remedy);
    if (!nextFiring({ cron, timezone }, Date.now()))
      throw usageError(`the schedule "${cron}" matches no future date`, remedy);
  });
  return { cron, timezone } satisfies Schedule;
}
