import { useState } from 'preact/hooks';
import type { RejectedView } from '../../src/service/views/rejected.js';
import type { RunDetail } from '../../src/service/views/run.js';
import { download, get, path } from '../api.js';
import { count, plural } from '../format.js';
import { jobHref, runHref, useRemembered } from '../navigation.js';
import { Action } from '../parts/actions.js';
import { Sheet } from '../parts/basics.js';
import { Page } from '../parts/page.js';
import { usePolled } from '../polling.js';

/** Those of a record that is wider than its header have no name. */
function Rows({ columns, rows }: RejectedView) {
  const width = Math.max(columns.length, ...rows.map((row) => row.length - 1));
  const names = Array.from({ length: width }, (_, at) => columns[at] || `Field ${at + 1}`);
  return (
    <Sheet label="Rejected rows" headings={['Reason', ...names.map((name) => <th>{name}</th>)]}>
      <tbody>
        {rows.map(([reason, ...values]) => (
          <tr>
            <td class="prose">{reason}</td>
            {names.map((_, at) => (
              <td class="value">{values[at]}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </Sheet>
  );
}

export function RejectsPage({ run, position }: { run: string; position: number }) {
  const [[reason, page], show] = useRemembered<[number, number]>('shown', [0, 0]);
  const route = path`runs/${run}/tables/${position}`;
  // The file does not change, so each page of it is asked for once.
  const [seen] = useState(new Map<string, { detail: RunDetail; rejected: RejectedView }>());
  const query = `reason=${reason}&page=${page}`;
  async function load() {
    const known = seen.get(query);
    if (known) return known;
    const [detail, rejected] = await Promise.all([
      get<RunDetail>(path`runs/${run}`),
      get<RejectedView>(`${route}/rejected?${query}`),
    ]);
    seen.set(query, { detail, rejected });
    return { detail, rejected };
  }
  const headingOf = ({ tables }: RunDetail) =>
    `${tables[position]?.mayHaveMoreRejects ? 'At least ' : ''}${plural(tables[position]?.rowsRejected ?? 0, 'rejected row')} of ${tables[position]?.name}`;
  return (
    <Page
      polled={usePolled(load, undefined, query)}
      title={({ detail }) => headingOf(detail)}
      trail={({ detail: { job } }) => [[job, jobHref(job)], [run, runHref(run)], ['Rejects']]}
    >
      {({ detail, rejected }) => (
        <>
          <section class="card head rejects">
            <div class="name">
              <h1>{headingOf(detail)}</h1>
            </div>
            <div class="actions">
              <Action act={() => download(`${route}/rejects`)}>Download rejects</Action>
            </div>
            {rejected.read < Number(detail.tables[position]?.rowsRejected) && (
              <p class="note">These are the first {count(rejected.read)}. The download has all that were found.</p>
            )}
            <ul class="reasons">
              {rejected.reasons.map(({ text, count: rows }, at) => (
                <li key={text}>
                  <button type="button" aria-pressed={at === reason} onClick={() => show([at, 0])}>
                    <b>{plural(rows, 'row')}</b> <span>{text}</span>
                  </button>
                </li>
              ))}
            </ul>
          </section>
          <div class="card">
            <Rows {...rejected} />
            {rejected.pages > 1 && (
              <div class="tools">
                <button type="button" aria-disabled={page === 0} onClick={() => show([reason, Math.max(page - 1, 0)])}>
                  Previous
                </button>
                <span>
                  Page {page + 1} of {rejected.pages}
                </span>
                <button
                  type="button"
                  aria-disabled={page === rejected.pages - 1}
                  onClick={() => show([reason, Math.min(page + 1, rejected.pages - 1)])}
                >
                  Next
                </button>
              </div>
            )}
          </div>
        </>
      )}
    </Page>
  );
}
