// The kinds of value that an option may take.
import * as z from 'zod';
import type { Option, OptionRules } from './option.js';

export function option<Schema extends z.ZodType>(schema: Schema, value: string, help: string, rules?: OptionRules) {
  return { schema: schema.optional(), value, help, ...rules } as Option<z.ZodOptional<Schema>>;
}

export function byDefault<Schema extends z.ZodType>(
  value: z.output<Schema> & {},
  plain: Option<z.ZodOptional<Schema>>,
) {
  return { ...plain, schema: plain.schema.default(value as never) } as Option<z.ZodDefault<z.ZodOptional<Schema>>>;
}

export const someText = z.string('must be text').min(1, 'must not be empty');

export const someScalar = z.union([someText, z.number().transform(String)], 'must be text or a number');

export const someCharacter = z
  .string()
  .transform((given) => (given === '\\t' || given === 'tab' ? '\t' : given))
  .refine((given) => Buffer.byteLength(given) === 1 && !/[\r\n]/.test(given), 'must be one ASCII character, or "tab"');

const someList = z.union([someText, z.array(someText).min(1)], 'must be a list').transform((given) => [given].flat());

export type Assignment = [column: string, value: string | null];

const someAssignments = z
  .union(
    [z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.null()])), someList],
    'must be COLUMN=VALUE',
  )
  .transform((given) =>
    Array.isArray(given)
      ? given.map((item) => [item.split('=', 1)[0] ?? '', /=(.*)/s.exec(item)?.[1]] as Assignment)
      : Object.entries(given).map(([name, value]): Assignment => [name, value === null ? null : String(value)]),
  )
  .refine(
    (pairs) => pairs.length > 0 && pairs.every(([name, value]) => name && value !== undefined),
    'must be COLUMN=VALUE',
  );

export const textOption = (value: string, help: string, rules?: OptionRules) => option(someText, value, help, rules);

export const oneOf = <const Choices extends string[]>(choices: Choices, help: string, rules?: OptionRules) =>
  option(z.enum(choices, `must be one of ${choices.join(', ')}`), '<choice>', help, rules);

export const toggle = (help: string, rules?: OptionRules) =>
  option(z.boolean('must be true or false'), '', help, rules);

/** One string with commas between its items, or an array of such strings. */
export const listOption = (value: string, help: string, rules?: OptionRules) =>
  option(someList, value, help, { ...rules, repeatable: true });

/** One list as `listOption` takes it, or an array of arrays for several. */
export function listsOption(value: string, help: string, rules?: OptionRules) {
  const several = z.array(z.array(someText).min(1)).min(1);
  const lists = z.union([several, someList.transform((list) => [list])], 'must be a list, or a list of lists');
  return option(lists, value, help, { ...rules, repeatable: true, grouped: true });
}

/** COLUMN=VALUE items, or a mapping, in which null is NULL. */
export const assignments = (help: string, rules?: OptionRules) =>
  option(someAssignments, '<COLUMN=VALUE>', help, { ...rules, repeatable: true });

export function wholeNumber(min: number, max: number, help: string, rules?: OptionRules) {
  const message = `must be a whole number from ${min} to ${max}`;
  const given = z.union([z.number(), z.string().regex(/^\d+$/, message).transform(Number)], message);
  return option(given.pipe(z.int(message).min(min, message).max(max, message)), '<n>', help, rules);
}
