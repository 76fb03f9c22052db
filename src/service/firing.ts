import { Cron } from 'croner';
import type { Schedule } from '../job/file.js';

const DAY = 86_400_000;

export const zoneOf = ({ timezone }: Schedule) => timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;

/** Gives what the zone's clocks show at an instant, written as if that were UTC. */
type Clock = (instant: number) => number;

function clockOf(timeZone: string): Clock {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  return (instant) => {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(instant)) ?? [];
    return instant + (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  };
}

/** The first instant at which the clocks show that time, or jump over it. */
function reaches(clock: Clock, shown: number): number {
  const byOffset = [shown - DAY, shown + DAY].map((near) => shown - (clock(near) - near));
  let [early, late] = [Math.min(...byOffset), Math.max(...byOffset)];
  if (clock(early) >= shown) return early;
  while (late - early > 1) {
    const middle = Math.floor((early + late) / 2);
    if (clock(middle) >= shown) late = middle;
    else early = middle;
  }
  return late;
}

/**
 * The first firing after an instant. The pattern is matched on a calendar with no clock changes, and each match has one
 * instant, so a skipped time and a repeated one both fire once.
 */
export function nextFiring(schedule: Schedule, after: number): number | undefined {
  const clock = clockOf(zoneOf(schedule));
  const pattern = new Cron(schedule.cron, { timezone: 'UTC' });
  for (let match = pattern.nextRun(new Date(clock(after))); match; match = pattern.nextRun(match)) {
    const instant = reaches(clock, match.getTime());
    if (instant > after) return instant;
  }
  return undefined;
}
