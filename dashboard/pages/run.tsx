import type { RunDetail } from '../../src/service/views/run.js';
import { get, path } from '../api.js';
import { capitalized, count, duration, moment, plural, size } from '../format.js';
import { jobHref, runHref, useRemembered } from '../navigation.js';
import { RunActions } from '../parts/actions.js';
import { Badge, Fact, matches, Search } from '../parts/basics.js';
import { Page } from '../parts/page.js';
import { RunParts } from '../parts/run-parts.js';
import { RunTables } from '../parts/run-tables.js';
import { isTroubled, type RunTable, stateOf } from '../parts/table-details.js';
import { Timeline } from '../parts/timeline.js';
import { usePolled } from '../polling.js';

const NAMED_TABLES = 8;
const OUTCOMES: [label: string, has: (table: RunTable) => boolean][] = [
  ['Published', ({ published, isLoad }) => isLoad && !!published],
  ['Not known until the run is resumed', ({ published }) => published === null],
  ['Not published, so the old rows stay', ({ published, isLoad }) => isLoad && published === false],
  ['Statements and assertions that are not done', ({ published, isLoad }) => !isLoad && published === false],
];

/** What a run that stopped has left in the target. */
const Outcomes = ({ tables }: RunDetail) => (
  <ul class="outcomes">
    {OUTCOMES.map(([label, has], at) => {
      const names = tables.filter(has).map(({ name }) => name);
      const more = names.length > NAMED_TABLES ? ` and ${names.length - NAMED_TABLES} more` : '';
      const shown = names.slice(0, NAMED_TABLES).join(', ') || 'nothing';
      return (
        (at === 0 || names.length > 0) && (
          <li key={label}>
            <b>{label}:</b> {shown}
            {more}.
          </li>
        )
      );
    })}
  </ul>
);

function RunHead({ detail }: { detail: RunDetail }) {
  const { job, status, error, date, parts, overtakenBy, tables } = detail;
  const isRunning = status === 'running';
  return (
    <section class={`card head ${status}`}>
      <div class="name">
        <h1>{job}</h1>
        <Badge status={status} />
      </div>
      <Fact label="Started" note={date ? `for ${date}` : undefined}>
        {moment(detail.startedAt)}
      </Fact>
      <Fact
        label={tables.every(({ isLoad }) => isLoad) ? 'Tables published' : 'Tables and steps done'}
        note={detail.partial ? 'of those chosen' : undefined}
      >
        {detail.tablesLoaded} of {detail.tableCount}
      </Fact>
      <Fact label="Rows published" note={`${plural(detail.rowsRead, 'row')} read, ${size(detail.bytes)}`}>
        {count(detail.rowsLoaded)}
      </Fact>
      <Fact label="Duration" note={parts.length > 1 ? `in ${parts.length} parts` : undefined}>
        {duration(detail.seconds)}
      </Fact>
      <div class="actions">
        <RunActions run={detail} />
      </div>
      <div class={`note ${status}`}>
        <RunParts {...detail} />
        {isRunning && error && <p>It waits to be tried again. {error.message}</p>}
        {!isRunning && status !== 'succeeded' && tables.length > 0 && <Outcomes {...detail} />}
        {overtakenBy && (
          <p>
            It cannot be resumed, because <a href={runHref(overtakenBy)}>a later run</a> has loaded one of the tables
            that it left.{date && ` For the rows of ${date}, run the job with that date.`}
          </p>
        )}
      </div>
    </section>
  );
}

export function RunPage({ run }: { run: string }) {
  const polled = usePolled(
    () => get<RunDetail>(path`runs/${run}`),
    ({ status }) => status === 'running',
  );
  const [search, setSearch] = useRemembered('search', '');
  const [troubleOnly, setTroubleOnly] = useRemembered('trouble', false);
  const [view, setView] = useRemembered('view', 'Tables');
  return (
    <Page
      polled={polled}
      title={({ status, job, startedAt }) => `${capitalized(status)} · ${job}, ${moment(startedAt)}`}
      trail={({ job }) => [[job, jobHref(job)], [run]]}
    >
      {(detail) => {
        const found = detail.tables.filter(
          (table) =>
            matches(search, table.name, stateOf(table), table.error?.message) && (!troubleOnly || isTroubled(table)),
        );
        return (
          <>
            <RunHead detail={detail} />
            {detail.tables.length > 0 && (
              <div class="card">
                <div class="tools">
                  <div class="switch">
                    {['Tables', 'Timeline'].map((each) => (
                      <button key={each} type="button" aria-pressed={view === each} onClick={() => setView(each)}>
                        {each}
                      </button>
                    ))}
                  </div>
                  <Search label="Find a table, status or error" value={search} onChange={setSearch} />
                  <label class="check">
                    <input type="checkbox" checked={troubleOnly} onChange={() => setTroubleOnly(!troubleOnly)} />
                    Trouble only
                  </label>
                </div>
                {view === 'Tables' ? (
                  <RunTables detail={detail} tables={found} />
                ) : (
                  <Timeline detail={detail} tables={found} />
                )}
                {found.length === 0 && <p class="quiet">No table matches.</p>}
              </div>
            )}
          </>
        );
      }}
    </Page>
  );
}
