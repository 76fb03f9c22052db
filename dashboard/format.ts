import type { StartedBy } from '../src/state/run-summaries.js';

export const count = (number: number) => number.toLocaleString('en');
export const plural = (number: number, noun: string) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
export const capitalized = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** Zeros are left out of a table, so that the other figures stand out. */
export const unlessZero = (number: number | null) => (number ? count(number) : '');

export function duration(seconds: number): string {
  if (seconds < 9.95) return `${seconds.toFixed(seconds < 1 ? 2 : 1)} s`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

export function size(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 4);
  return `${Number((bytes / 1000 ** power).toFixed(1))} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

const NEAR_DAYS: Record<number, string> = { '-1': 'Yesterday', 0: 'Today', 1: 'Tomorrow' };
const midnight = (date: Date) => new Date(date).setHours(0, 0, 0, 0);

export function moment(iso: string): string {
  const [date, now] = [new Date(iso), new Date()];
  const year = date.getFullYear() === now.getFullYear() ? undefined : 'numeric';
  const day =
    NEAR_DAYS[Math.round((midnight(date) - midnight(now)) / 86_400_000)] ??
    date.toLocaleDateString('en-GB', { day: 'numeric', month: 'short', year });
  return `${day} ${date.toLocaleTimeString('en-GB', { hour: '2-digit', minute: '2-digit' })}`;
}

export const STARTED_BY: Record<StartedBy, string> = {
  command: 'from the command line',
  schedule: 'on schedule',
  catch_up: 'to catch up',
  request: 'on request',
  restart: 'after a restart',
  retry: 'as a retry',
};
