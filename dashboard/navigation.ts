// The pages' addresses, and what Back brings back.

import { useState } from 'preact/hooks';
import { path } from './api.js';

export const jobHref = (job: string) => path`#/jobs/${job}`;
export const tableHref = (job: string, table: string) => path`#/tables/${job}/${table}`;
export const runHref = (run: string) => path`#/runs/${run}`;
export const rejectsHref = (run: string, position: number) => path`#/rejects/${run}/${position}`;

/** Of each entry in the tab's history. */
const visits = new Map<string, Map<string, unknown>>();

/** Names the history's present entry. */
export function visitId(): string {
  if (!history.state?.visit) history.replaceState({ visit: `${Date.now()}-${Math.random()}` }, '');
  return history.state.visit;
}

export function thisVisit(): Map<string, unknown> {
  const visit = visits.get(visitId()) ?? new Map();
  visits.set(visitId(), visit);
  return visit;
}

/** State that is as it was left when the user comes back to the page. */
export function useRemembered<Value>(name: string, initial: Value): [Value, (value: Value) => void] {
  const [visit] = useState(thisVisit);
  const [value, setValue] = useState(visit.has(name) ? (visit.get(name) as Value) : initial);
  visit.set(name, value);
  return [value, setValue];
}

/** Gives whether a key is in the set, and a way to change that. */
export function useOpened(name: string): [(key: number) => boolean, (key: number) => void] {
  const [keys, setKeys] = useRemembered<number[]>(name, []);
  const has = (key: number) => keys.includes(key);
  return [has, (key) => setKeys(has(key) ? keys.filter((each) => each !== key) : [...keys, key])];
}
