import type { Gauged, TableView } from '../../src/service/views/table.js';
import { get, path } from '../api.js';
import { capitalized, count, duration, moment, unlessZero } from '../format.js';
import { jobHref, runHref } from '../navigation.js';
import { Badge, Fact, Sheet } from '../parts/basics.js';
import { Chart } from '../parts/chart.js';
import { Page } from '../parts/page.js';
import { usePolled } from '../polling.js';

type Night = TableView['nights'][number];

const TIME_UNITS = [
  [3600, 'h'],
  [60, 'min'],
  [1, 's'],
] as const;
const TIME_STEPS = [
  0.01,
  0.1,
  0.5,
  1,
  5,
  15,
  ...[1, 2, 5, 15, 30].map((n) => n * 60),
  ...[1, 3, 6, 12, 24, 168, 840].map((n) => n * 3600),
];

function shortTime(seconds: number): string {
  const [length, unit] = TIME_UNITS.find(([each]) => seconds >= each && seconds % each === 0) ?? TIME_UNITS[2];
  return `${Number((seconds / length).toFixed(2))} ${unit}`;
}

const ofTime = { format: duration, tick: shortTime, steps: TIME_STEPS };
const CHARTS = {
  rowsLoaded: { title: 'Rows', format: count, tick: new Intl.NumberFormat('en', { notation: 'compact' }).format },
  seconds: { title: 'Duration', ...ofTime },
  ageSeconds: { title: 'Freshness', note: 'The time since the load before', ...ofTime },
};
const FIGURES = Object.keys(CHARTS) as Gauged[];

const figureOf = (night: Night, figure: Gauged) => (night.loadedAt || figure === 'ageSeconds' ? night[figure] : null);

const oddities = ({ unlike }: Night) =>
  FIGURES.flatMap((figure) =>
    unlike[figure] === null ? [] : `${CHARTS[figure].title}: usually ${CHARTS[figure].format(unlike[figure])}.`,
  );

const Nights = ({ nights }: TableView) => (
  <Sheet
    label="Loads"
    headings={[
      'Run',
      'Status',
      '#Rows',
      '#Inserted',
      '#Updated',
      '#Deleted',
      '#Rejected',
      '#Duration',
      '#Since the load before',
      'Unusual',
    ]}
  >
    <tbody>
      {nights.toReversed().map((night) => (
        <tr key={night.run}>
          <td>
            <a href={runHref(night.run)}>{moment(night.startedAt)}</a>
          </td>
          <td>
            <Badge status={night.status} />
          </td>
          <td class="number">{night.loadedAt && count(night.rowsLoaded)}</td>
          {[night.rowsInserted, night.rowsUpdated, night.rowsDeleted, night.rowsRejected].map((rows) => (
            <td class="number">{unlessZero(rows)}</td>
          ))}
          <td class="number">{duration(night.seconds)}</td>
          <td class="number">{night.ageSeconds !== null && duration(night.ageSeconds)}</td>
          <td class="prose caution">{oddities(night).join(' ')}</td>
        </tr>
      ))}
    </tbody>
  </Sheet>
);

export function TablePage({ job, name }: { job: string; name: string }) {
  const polled = usePolled(() => get<TableView>(path`jobs/${job}/tables/${name}`));
  const statusOf = ({ nights }: TableView) => nights.at(-1)?.status ?? 'new';
  return (
    <Page
      polled={polled}
      title={(table) => `${capitalized(statusOf(table))} · ${name} in ${job}`}
      trail={() => [[job, jobHref(job)], [name]]}
    >
      {(table) => {
        const { nights } = table;
        const last = nights.findLast(({ loadedAt }) => loadedAt);
        const age = last?.loadedAt && `${duration(Math.max(Date.now() - Date.parse(last.loadedAt), 0) / 1000)} ago`;
        return (
          <>
            <section class={`card head ${statusOf(table)}`}>
              <div class="name">
                <h1>{name}</h1>
                <Badge status={statusOf(table)} />
              </div>
              <Fact label="Last loaded" note={age ?? undefined}>
                {last?.loadedAt ? moment(last.loadedAt) : 'Never'}
              </Fact>
              {last && <Fact label="Rows">{count(last.rowsLoaded)}</Fact>}
              {last && <Fact label="Duration">{duration(last.seconds)}</Fact>}
              {last && oddities(last).length > 0 && (
                <p class="note warning">The last load is unusual. {oddities(last).join(' ')}</p>
              )}
            </section>
            <div class="charts">
              {FIGURES.map((figure) => (
                <Chart
                  key={figure}
                  {...CHARTS[figure]}
                  points={nights.map((night) => ({
                    at: night.startedAt,
                    value: figureOf(night, figure),
                    isMarked: night.unlike[figure] !== null,
                  }))}
                />
              ))}
            </div>
            <div class="card">
              <Nights {...table} />
            </div>
          </>
        );
      }}
    </Page>
  );
}
