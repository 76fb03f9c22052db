import * as z from 'zod';
import { isDay } from '../core/days.js';
import { excerpt } from '../core/errors.js';
import type { ServedJob } from './job-folder.js';
import { Refusal } from './refusal.js';

const requestSchema = z.strictObject({
  only: z.array(z.string()).min(1).optional(),
  date: z.string().refine(isDay).optional(),
  dryRun: z.boolean().optional(),
});

/** A request chooses among what the job file says, and adds nothing to it. */
export function readRunRequest(body: unknown, { name, file }: ServedJob) {
  const { data } = requestSchema.safeParse(body ?? {});
  if (!data)
    throw new Refusal(
      'bad_request',
      'A request takes only "only" (names of entries), "date" (such as 2026-12-31) and "dryRun". For more, edit the job file.',
    );
  const unknown = data.only?.find((wanted) => !file?.entries.some((entry) => entry.enabled && entry.name === wanted));
  if (unknown !== undefined)
    throw new Refusal('bad_request', `${name} has no entry ${excerpt(unknown)} that is enabled.`);
  return data;
}

export function checkEmpty(body: unknown): void {
  if (!z.strictObject({}).optional().safeParse(body).success)
    throw new Refusal('bad_request', 'This request takes no body.');
}
