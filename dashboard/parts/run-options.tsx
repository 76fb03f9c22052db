import { useState } from 'preact/hooks';
import type { JobView } from '../../src/service/views/job.js';
import type { DryRunView } from '../../src/service/views/run.js';
import { path, post } from '../api.js';
import { Action, startRun } from './actions.js';
import { Dialog } from './basics.js';
import { Refusals } from './page.js';
import { Plan, planLine } from './plan.js';

const DryRun = ({ error, date, tables }: DryRunView) => (
  <section aria-label="Dry run" class="stack">
    <h3>Dry run{date && ` of ${date}`}: nothing was written</h3>
    {tables.length === 0 && <p class="note failed">{error?.message}</p>}
    {tables.map((table) => (
      <div key={table.name}>
        <details open={tables.length === 1}>
          <summary>
            {table.name}: {table.plan ? planLine(table.plan) : (table.method ?? table.status)}
          </summary>
          {table.plan && <Plan {...table.plan} />}
        </details>
        {table.error && <p class="note failed">{table.error.message}</p>}
        {table.warnings.map((warning) => (
          <p class="note warning">{warning}</p>
        ))}
      </div>
    ))}
  </section>
);

/** Runs some of a job's tables, another day, or nothing at all. */
export function RunOptions({ job: { name, entries, dated }, onClose }: { job: JobView; onClose(): void }) {
  const [skipped, setSkipped] = useState<string[]>([]);
  const [date, setDate] = useState('');
  const [planned, setPlanned] = useState<DryRunView>();
  const [refusal, setRefusal] = useState('');
  const chosen = entries.filter((entry) => !skipped.includes(entry));
  const choices = { ...(chosen.length < entries.length && { only: chosen }), ...(date && { date }) };
  const toggle = (entry: string) =>
    setSkipped(skipped.includes(entry) ? skipped.filter((each) => each !== entry) : [...skipped, entry]);
  async function plan(): Promise<void> {
    setPlanned(undefined);
    setPlanned(await post(path`jobs/${name}/runs`, { ...choices, dryRun: true }));
  }
  return (
    <Dialog label={`Run ${name}`} onClose={onClose}>
      <Refusals.Provider value={setRefusal}>
        <fieldset>
          <legend>Tables</legend>
          {entries.length > 1 && (
            <button type="button" onClick={() => setSkipped(chosen.length > 0 ? entries : [])}>
              {chosen.length > 0 ? 'Choose none' : 'Choose all'}
            </button>
          )}
          <div class="choices">
            {entries.map((entry) => (
              <label key={entry} class="check">
                <input type="checkbox" checked={!skipped.includes(entry)} onChange={() => toggle(entry)} />
                {entry}
              </label>
            ))}
          </div>
        </fieldset>
        {dated && (
          <label>
            Date, if not today
            <input type="date" value={date} onInput={({ currentTarget }) => setDate(currentTarget.value)} />
          </label>
        )}
        <div role="alert">{refusal && <p class="note failed">{refusal}</p>}</div>
        <div class="actions">
          <Action act={onClose}>Close</Action>
          <Action act={plan} resting={chosen.length === 0}>
            Dry run
          </Action>
          <Action kind="primary" act={() => startRun(name, choices)} resting={chosen.length === 0}>
            Run
          </Action>
        </div>
        {planned && <DryRun {...planned} />}
      </Refusals.Provider>
    </Dialog>
  );
}
