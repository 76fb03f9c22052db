// How an option is declared. Its flag, job key, help, JSON Schema and type all follow from that.
import type { z } from 'zod';
import { type BulkhaulError, usageError } from '../core/errors.js';

type Values = Readonly<Record<string, unknown>>;

export interface OptionRules {
  /** The help of `--no-NAME`. A switch that has no other help is on unless that is given. */
  off?: string;
  /** Each occurrence of its flag counts. Of any other flag, a second would silently cancel the first. */
  repeatable?: boolean;
  /** Each occurrence of its flag is a list of its own. */
  grouped?: boolean;
  /** A job file may give it as a mapping. This spells one pair as the flag takes it. */
  pair?(name: string, value: string): string;
  /** It bears neither on which rows are staged nor on how they are published, so a resume may change it. */
  tuning?: boolean;
  /** Other options that it changes. Called before any of them is checked. */
  implies?(options: Values): Values;
  /** The options that it leaves without effect. */
  excludes?: string[];
  /** Where the other options leave it without effect, the words that follow "has no effect". */
  idle?(options: Values): string | false;
  /** The remedy, where it has no effect. */
  instead?: string;
  /** Throws for anything else that is wrong with it. */
  check?(options: Values): void;
}

export interface Option<Schema extends z.ZodType = z.ZodType> extends OptionRules {
  /** Takes a flag's text, or the library's value. */
  schema: Schema;
  /** What follows the flag, such as `<name>`. Empty for a switch. */
  value: string;
  /** It must make sense by itself, and ends in `(default: …)` where leaving the option out is a choice too. */
  help: string;
  /** Its place in `--help`. Without one it has no flag. */
  heading?: string;
}

/** By the names that the library gives them. */
export type OptionSet = Record<string, Option>;
export type Given<Set extends OptionSet> = { [Key in keyof Set]?: z.input<Set[Key]['schema']> | undefined };
export type Parsed<Set extends OptionSet> = z.output<z.ZodObject<{ [Key in keyof Set]: Set[Key]['schema'] }>>;

/** For a role whose `options` do not show all that it declares. It only carries their types to the library's. */
export type Declaring<Set> = { declares?: Set };

export function under<Set extends OptionSet>(heading: string, options: Set): Set {
  return Object.fromEntries(Object.entries(options).map(([key, each]) => [key, { ...each, heading }])) as Set;
}

export function pick<Set extends OptionSet, Key extends keyof Set>(options: Set, ...keys: Key[]): Pick<Set, Key> {
  return Object.fromEntries(keys.map((key) => [key, options[key]])) as Pick<Set, Key>;
}

export function flagName(key: string, value?: unknown): string {
  return `--${value === false ? 'no-' : ''}${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

/** An option that cannot take effect is an error: ignoring it would load something else than was asked for. */
export function noEffect(flag: string, when: string, remedy = 'Leave it out'): BulkhaulError {
  return usageError(`${flag} has no effect ${when}`, remedy);
}

/** The names of those that were given. To leave a switch off is to give nothing. */
export function givenAmong(declared: OptionSet, options: object): string[] {
  return Object.keys(declared).filter((key) => {
    const value = (options as Values)[key];
    return value !== undefined && (value !== false || declared[key]?.off);
  });
}

/** Refuses the first of the `offered` options that is given, and that whoever does the work has not `taken`. */
export function refuseUntaken(
  options: object,
  offered: OptionSet,
  taken: OptionSet,
  when: string | ((key: string) => [when: string, remedy?: string]),
): void {
  const key = givenAmong(offered, options).find((name) => !(name in taken));
  if (!key) return;
  const [where, remedy = offered[key]?.instead] = typeof when === 'string' ? [when, 'Leave it out'] : when(key);
  throw noEffect(flagName(key, (options as Values)[key]), where, remedy);
}
