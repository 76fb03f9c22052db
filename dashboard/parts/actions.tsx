import type { ComponentChildren } from 'preact';
import { useContext, useState } from 'preact/hooks';
import type { RunView } from '../../src/service/views/run.js';
import { path, post } from '../api.js';
import { runHref } from '../navigation.js';
import { refresh } from '../polling.js';
import { Dialog } from './basics.js';
import { Refusals } from './page.js';

interface ActionProps {
  act(): unknown;
  /** Where the words alone do not say which job is meant. */
  label?: string | undefined;
  kind?: string;
  /** It keeps its place and the focus, and does nothing. */
  resting?: boolean;
  children: ComponentChildren;
}

/** What lies under the second click of a double click, or under a key that is held, may be another button by then. */
export function Action({ act, label, kind, resting, children }: ActionProps) {
  const refuse = useContext(Refusals);
  const [isBusy, setBusy] = useState(false);
  async function press({ detail: clicks }: MouseEvent): Promise<void> {
    if (clicks > 1 || isBusy || resting) return;
    setBusy(true);
    refuse('');
    try {
      await act();
    } catch (error) {
      refuse((error as Error).message);
    }
    setBusy(false);
    refresh();
  }
  return (
    <button
      type="button"
      class={kind}
      aria-label={label}
      title={label}
      aria-disabled={isBusy || resting}
      onClick={press}
      onKeyDown={(event) => event.repeat && event.key === 'Enter' && event.preventDefault()}
    >
      {children}
    </button>
  );
}

export async function startRun(job: string, choices: object = {}): Promise<void> {
  location.hash = runHref((await post<{ run: string }>(path`jobs/${job}/runs`, choices)).run);
}

function Cancel({ run, job }: RunView) {
  const [isAsking, setAsking] = useState(false);
  const close = () => setAsking(false);
  return (
    <>
      <Action act={() => setAsking(true)} label={`Cancel ${job}`}>
        Cancel
      </Action>
      {isAsking && (
        <Dialog label={`Cancel this run of ${job}?`} onClose={close}>
          <p>Tables that are already published stay so. The others keep their old rows, and the run can be resumed.</p>
          <div class="actions">
            <Action act={close}>Keep running</Action>
            <Action kind="danger" act={() => post(path`runs/${run}/cancel`).finally(close)}>
              Cancel the run
            </Action>
          </div>
        </Dialog>
      )}
    </>
  );
}

/** Keyed by the run, so that a question that is open never passes to the next one. */
export const RunActions = ({ run }: { run: RunView }) => (
  <>
    {run.cancellable && <Cancel key={`cancel ${run.run}`} {...run} />}
    {run.resumable && (
      <Action key={`resume ${run.run}`} act={() => post(path`runs/${run.run}/resume`)} label={`Resume ${run.job}`}>
        Resume
      </Action>
    )}
  </>
);
