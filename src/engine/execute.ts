import { codeOf, messageOf, targetError } from '../core/errors.js';
import {
  CHECK_FAILED,
  MOMENT_REPLACED,
  SNAPSHOT_LOST,
  STALE_PLAN,
  stalePlan,
  totalRows,
  WOULD_SHRINK,
} from '../core/guards.js';
import { inParallel } from '../core/promises.js';
import { withoutRejects } from '../csv/records.js';
import type { Receipt } from '../spi/batch.js';
import type { Phase } from '../state/history.js';
import { type Digest, Digester, describeDifference, sumDigests } from '../verify/digest.js';
import { keysContext } from './all-keys.js';
import { checkMinRows, checkNoNulls } from './checks.js';
import { runnerHere } from './chunk-attempt.js';
import type { LoadContext } from './context.js';
import { isTransient, retrying } from './retry.js';
import { countStored, runChunk } from './run-chunk.js';

/** Stages the chunks that have no receipt yet, then publishes. `from` is how far an earlier process got. */
export async function execute(context: LoadContext, from: Phase): Promise<void> {
  const { staging, emit } = context;
  const state = { phase: from, receipts: [] as Receipt[], opened: false };
  let keep = false;
  try {
    const found = from === 'published' ? from : await retrying('to prepare the target', context, () => staging.open());
    state.opened = true;
    for (const message of staging.warnings ?? []) emit({ type: 'warning', message });
    if (found !== 'published') {
      // A run that starts again keeps its folder, and the chunks of its last plan are not this one's.
      if (from === 'new' && found.length > 0)
        throw stalePlan('Staging still holds chunks from an earlier attempt at this table');
      state.receipts = found;
      await stageAndPublish(context, state);
    }
    emit({ type: 'published', cursor: staging.cursor, changes: staging.changes, path: staging.added });
  } catch (error) {
    // Until the claim is ours, what an earlier process staged is not ours to remove.
    keep = state.opened ? worthKeeping(error, state, context) : from !== 'new' && codeOf(error) !== 'overtaken';
    if (keep && state.opened) emit({ type: 'kept', chunks: state.receipts.length });
    if (codeOf(error) === 'too_many_rejects')
      await context.rejects.finishEarly(state.receipts).catch((failure) => context.warn(messageOf(failure)));
    throw (await staging.explain?.(error)) ?? error;
  } finally {
    if (!keep) await discard(context);
    await staging.close();
  }
  // Where an earlier process published, its count is gone with the receipts.
  const rows = state.receipts.length > 0 ? totalRows(state.receipts) : (context.plan.volume.rows ?? Infinity);
  await retrying('the maintenance after the publish', context, async () => staging.afterPublish?.(rows));
}

interface LoadState {
  phase: Phase;
  receipts: Receipt[];
}

async function stageAndPublish(context: LoadContext, state: LoadState): Promise<void> {
  const { plan, source, staging, rejects, options, signal, emit, warn } = context;
  const keys = keysContext(context);
  const passes = keys ? [context, keys] : [context];
  const chunks = passes.flatMap((pass) => pass.plan.split.chunks.map((chunk) => ({ chunk, pass })));
  const receiptOf = (index: number | undefined) => state.receipts.find(({ chunk }) => chunk === index);
  const rowReceipts = () => state.receipts.filter(({ chunk }) => chunk !== keys?.plan.split.chunks[0]?.index);
  for (const receipt of rowReceipts()) countStored(receipt, context);
  const waiting = chunks.filter(({ chunk }) => !receiptOf(chunk.index));
  const staged = state.phase === 'publishing' && waiting.length === 0;
  if (state.phase !== 'new' && !staged) {
    if (state.receipts.length === 0) throw stalePlan('The stopped run kept no finished chunk');
    await retrying('the source', context, async () => source.resume?.(plan));
  }
  state.phase = 'loading';
  await inParallel(waiting, plan.parallel, signal, async ({ chunk, pass }, stop) => {
    state.receipts.push(await runChunk(chunk, { ...pass, signal: stop }));
  });
  // Its receipt is numbered after the chunks', and takes their rejected rows off their count.
  const index = chunks.length;
  const rejectConflicts = staging.rejectConflicts?.bind(staging, index);
  if (rejectConflicts && rejects.allowed && plan.write.table?.screensKeys && !staged && !receiptOf(index))
    state.receipts.push(await runChunk({ index }, { ...context, runner: runnerHere(context, rejectConflicts) }));

  const receipts = rowReceipts().toSorted((a, b) => a.chunk - b.chunk);
  const sum = (part: 'rows' | 'rejected' | 'bytes') => receipts.reduce((total, receipt) => total + receipt[part], 0);
  const rowsRead = sum('rows') + sum('rejected');
  if (!staged) await retrying('the source', context, async () => source.confirm?.(plan, rowsRead));
  // A receipt that was found in the target may be of a worker whose answer never came.
  for (const receipt of receipts) await retrying('the queue', context, () => rejects.collect(receipt, context.runner));
  const rejectsFile = await rejects.finish(receipts, rowsRead);
  checkMinRows(sum('rows'), options);
  if (!staged) await retrying('the checks', context, () => checkNoNulls(receipts, context));
  if (options.verify && !staged) await retrying('to verify', context, () => verifyStaged(receipts, context));
  signal.throwIfAborted();

  state.phase = 'publishing';
  const totals = { rowsRead, rowsLoaded: sum('rows'), rowsRejected: sum('rejected'), rejectsFile, bytes: sum('bytes') };
  emit({ type: 'publishing', totals });
  await context.save();
  const ofKeys = receiptOf(keys?.plan.split.chunks[0]?.index);
  await retrying('the publish', context, () => staging.publish(receipts, warn, ofKeys));
}

/** Whether a resume could use what is staged. A full disk is better off without it. */
function worthKeeping(error: unknown, { phase, receipts }: LoadState, { plan, signal, isPiped }: LoadContext): boolean {
  const code = codeOf(error);
  if (plan.write.ordered || isPiped || receipts.length === 0) return false;
  if (phase === 'publishing')
    return signal.aborted || isTransient(error) || ['permission_denied', WOULD_SHRINK].includes(code);
  const spoiled = [
    SNAPSHOT_LOST,
    MOMENT_REPLACED,
    STALE_PLAN,
    'unreadable_key',
    'file_failed',
    'contents_differ',
    'count_mismatch',
    CHECK_FAILED,
  ].includes(code);
  return !!plan.snapshot.resumable && !spoiled;
}

export const leftStaged = (error: unknown) => `What was staged is left for the next run to remove: ${messageOf(error)}`;

async function discard(context: LoadContext): Promise<void> {
  const { staging, rejects, options, emit } = context;
  try {
    // It goes on after an interrupt, but does not keep the user waiting for a server that is gone.
    const patient = {
      options: { ...options, retries: Math.min(options.retries, 1) },
      signal: new AbortController().signal,
      emit() {},
      sleep: context.sleep,
    };
    await retrying('to clean up', patient, () => staging.discard());
    await rejects.discard();
  } catch (error) {
    emit({ type: 'warning', message: leftStaged(error) });
  }
}

/** Compares what the chunks sent with what staging gives back, together with what the server refused. */
async function verifyStaged(receipts: Receipt[], { plan, staging }: LoadContext): Promise<void> {
  const digests = receipts.map(({ digest }) => digest as { sent: Digest; refused: Digest });
  const stored = new Digester(plan.write.columns);
  for await (const batch of staging.read?.(receipts) ?? []) stored.add(withoutRejects(batch));
  const difference = describeDifference(
    sumDigests(digests.map(({ sent }) => sent)),
    sumDigests([stored.digest(), ...digests.map(({ refused }) => refused)]),
    plan.write.columns.map(({ name }) => name),
  );
  if (!difference) return;
  throw targetError('contents_differ', `What was staged is not what was read. ${difference}`, 'Nothing was published');
}
