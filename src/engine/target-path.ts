// A file target's path may have tokens for the run. With them it is the target's identity, and filled it is the place.

import { resolve, sep } from 'node:path';
import { dayAt } from '../core/days.js';
import { escapeBraces, RUN_TOKENS, runTokenIn, withoutTokens } from '../core/variables.js';
import { type Address, isStorePath } from '../spi/address.js';
import type { Options } from '../spi/options.js';
import { isFiles, parseAddress, substituteAddress } from '../spi/registry.js';

const UNFILLED = Object.fromEntries(RUN_TOKENS.map((token) => [token, token]));

export function parseTarget(given: string, ofPattern: boolean): Address {
  const target = parseAddress(substituteAddress(given), 'target');
  if (!('path' in target)) return target;
  const template = isFiles(target) && runTokenIn(target.path) ? target.path : undefined;
  const spell = (text: string) => withoutTokens(text, 'The target', ofPattern, template ? UNFILLED : {});
  return { ...target, template, path: spell(target.path), shown: spell(target.shown) };
}

export const templateOf = (address: Address) => ('path' in address ? address.template : undefined);

/** The template as it may be stored: good from any working folder, which may have a brace. */
export function anchored(template: string): string {
  if (isStorePath(template)) return template;
  return resolve(escapeBraces(process.cwd()), template) + (/[/\\]$/.test(template) ? sep : '');
}

export const startOfRun = (run: string) =>
  Date.parse(run.replace(/^(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d).*/, '$1-$2-$3T$4:$5:$6Z'));

/** A copy's day is taken from the run's id, so that it is the same for every thread, worker and resume. */
export function ofRun(address: Address, run: string, { timezone, runDate }: Options): Address {
  const template = templateOf(address);
  if (!template) return address;
  const [year, month, day] = (runDate ?? dayAt(startOfRun(run), timezone)).split('-');
  const values = { '{yyyy}': year, '{MM}': month, '{dd}': day, '{run}': run };
  const path = withoutTokens(template, 'The target', false, values);
  return { ...address, template: undefined, path, shown: path };
}
