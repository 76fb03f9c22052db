import type { RunDetail } from '../../src/service/views/run.js';
import { duration, plural } from '../format.js';
import { useOpened } from '../navigation.js';
import { Attempts, outcomeOf, type RunTable } from './table-details.js';

/** A longer pause, such as the wait for a resume, is cut out so that the chunks stay visible. */
const LONGEST_PAUSE_MS = 600_000;

interface Span {
  position: number;
  outcome: string;
  start: number;
  end: number;
}

/** The earliest first, in milliseconds from its start. */
function spansOf(tables: RunTable[]): Span[] {
  const spans = tables
    .flatMap(({ position, chunks }) =>
      chunks.map((chunk) => {
        const end = Date.parse(chunk.endedAt);
        return { position, outcome: outcomeOf(chunk), start: end - chunk.seconds * 1000, end };
      }),
    )
    .sort((a, b) => a.start - b.start);
  let [cut, reached] = [spans[0]?.start ?? 0, 0];
  return spans.map((span) => {
    if (span.start - cut - reached > LONGEST_PAUSE_MS) cut = span.start - reached;
    reached = Math.max(reached, span.end - cut);
    return { ...span, start: span.start - cut, end: span.end - cut };
  });
}

/** A lane for each chunk that ran at one time. */
function lanesOf(spans: Span[]): Span[][] {
  const lanes: Span[][] = [];
  for (const span of spans) {
    // Times are stored to the millisecond, so neighbours may seem to overlap by one.
    const free = lanes.find((lane) => Number(lane.at(-1)?.end) <= span.start + 1);
    if (free) free.push(span);
    else lanes.push([span]);
  }
  return lanes;
}

function described(spans: Span[]): string {
  const [first, failed] = [spans[0], spans.filter(({ outcome }) => outcome === 'failed').length];
  if (!first) return 'no chunk has ended';
  const end = spans.reduce((latest, span) => Math.max(latest, span.end), 0);
  return `${plural(spans.length, 'attempt')}${failed ? `, ${failed} failed` : ''}, from ${duration(first.start / 1000)} to ${duration(end / 1000)}`;
}

export function Timeline({ detail, tables }: { detail: RunDetail; tables: RunTable[] }) {
  const [isOpen, toggle] = useOpened('opened in time');
  const spans = spansOf(detail.tables);
  const total = spans.reduce((latest, { end }) => Math.max(latest, end), 1);
  const share = (milliseconds: number) => `${(100 * milliseconds) / total}%`;
  const rows = tables
    .map((table) => ({ table, own: spans.filter(({ position }) => position === table.position) }))
    .toSorted((a, b) => (a.own[0]?.start ?? total) - (b.own[0]?.start ?? total));
  return (
    <div class="timeline">
      <div class="axis" aria-hidden="true">
        {[0, 0.5, 1].map((part) => (
          <small key={part}>{part ? duration((part * total) / 1000) : '0'}</small>
        ))}
      </div>
      {rows.map(({ table, own }) => (
        <div key={table.position}>
          <button
            type="button"
            class="plain row"
            aria-expanded={isOpen(table.position)}
            aria-label={`${table.name}: ${described(own)}`}
            onClick={() => toggle(table.position)}
          >
            <span class="name">{table.name}</span>
            <span class="lanes">
              {lanesOf(own).map((lane) => (
                <span class="lane">
                  {lane.map(({ outcome, start, end }) => (
                    <i class={`chunk ${outcome}`} style={{ left: share(start), width: share(end - start) }} />
                  ))}
                </span>
              ))}
            </span>
          </button>
          {isOpen(table.position) && (
            <div class="details">
              <Attempts {...table} />
            </div>
          )}
        </div>
      ))}
      <p class="legend">
        {Object.entries({ succeeded: 'A chunk', failed: 'A failed attempt', stopped: 'Told to stop' }).map(
          ([outcome, text]) => (
            <small key={outcome}>
              <i class={`swatch ${outcome}`} /> {text}
            </small>
          ),
        )}
      </p>
    </div>
  );
}
