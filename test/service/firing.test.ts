import { expect, test } from 'vitest';
import { nextFiring } from '../../src/job/schedule.js';

function firings(cron, timezone, from, count) {
  let at = Date.parse(`2026-${from}Z`);
  return Array.from({ length: count }, () => {
    at = nextFiring({ cron, timezone }, at);
    return new Date(at).toISOString().slice(5, 16);
  }).join(' ');
}

test.each([
  ['a skipped time', '30 2 * * *', 'Europe/Paris', '03-28T00:00', '03-28T01:30 03-29T01:00 03-30T00:30'],
  ['a repeated time', '30 2 * * *', 'Europe/Paris', '10-24T00:00', '10-24T00:30 10-25T00:30 10-26T01:30'],
  ['from inside the repeat', '30 2 * * *', 'Europe/Paris', '10-25T01:10', '10-26T01:30'],
  ['several skipped times', '*/30 * * * *', 'America/New_York', '03-08T06:00', '03-08T06:30 03-08T07:00 03-08T07:30'],
  ['several repeated times', '*/30 * * * *', 'America/New_York', '11-01T04:45', '11-01T05:00 11-01T05:30 11-01T06:00'],
  ['a list of times', '30 2,14 * * *', 'Europe/Paris', '10-25T00:00', '10-25T00:30 10-25T13:30'],
  ['a skipped midnight', '@daily', 'America/Santiago', '09-05T00:00', '09-05T04:00 09-06T04:00 09-07T03:00'],
  ['a skipped half hour', '15 2 * * *', 'Australia/Lord_Howe', '10-02T00:00', '10-02T15:45 10-03T15:30 10-04T15:15'],
  ["the zone's own weekday", '0 1 * * MON', 'Asia/Kathmandu', '01-01T00:00', '01-04T19:15 01-11T19:15'],
])('%s', (_, cron, timezone, from, expected) => {
  expect(firings(cron, timezone, from, expected.split(' ').length)).toBe(expected);
});

test.each([
  ['Europe/London', '30 1 * * *'],
  ['America/Havana', '0 0 * * *'],
  ['Pacific/Chatham', '50 2 * * *'],
])('a nightly job fires on each day of a year in %s', (timezone, cron) => {
  const day = new Intl.DateTimeFormat('en', { timeZone: timezone });
  const all = firings(cron, timezone, '01-01T00:00', 360).split(' ');
  const days = all.map((at) => Date.parse(`${day.format(Date.parse(`2026-${at}Z`))} UTC`) / 86_400_000);
  expect(days).toEqual(days.map((_, index) => days[0] + index));
});
