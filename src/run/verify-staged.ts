import type { Receipt } from '../core/connector.js';
import { BulkhaulError } from '../core/errors.js';
import { withoutRejects } from '../csv/records.js';
import { type Digest, Digester, describeDifference, sumDigests } from '../verify/digest.js';
import type { LoadContext } from './context.js';

/** Compares what the chunks sent with what staging gives back, together with what the server refused. */
export async function verifyStaged(receipts: Receipt[], { plan, staging }: LoadContext): Promise<void> {
  const digests = receipts.map(({ digest }) => digest as { sent: Digest; refused: Digest });
  const stored = new Digester(plan.load.columns);
  for await (const batch of staging.read?.(receipts) ?? []) stored.add(withoutRejects(batch));
  const difference = describeDifference(
    sumDigests(digests.map(({ sent }) => sent)),
    sumDigests([stored.digest(), ...digests.map(({ refused }) => refused)]),
    plan.load.columns.map(({ name }) => name),
  );
  if (!difference) return;
  throw new BulkhaulError(`What was staged is not what was read. ${difference}`, {
    code: 'contents_differ',
    side: 'target',
    remedy: 'Nothing was published',
  });
}
