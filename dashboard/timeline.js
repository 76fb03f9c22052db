import { duration, plural } from './format.js';
import { h, set } from './parts.js';

const COLOURS = 6;
/** A longer pause, such as the wait for a resume, is cut out so that the chunks stay visible. */
const LONGEST_PAUSE_MS = 600_000;

function spansOf(tables) {
  const spans = tables
    .flatMap(({ name, position, chunks }) =>
      chunks.map((chunk) => {
        const end = Date.parse(chunk.endedAt);
        return { ...chunk, table: name, colour: position % COLOURS, start: end - chunk.seconds * 1000, end };
      }),
    )
    .sort((a, b) => a.start - b.start);
  let [cut, reached] = [spans[0]?.start, 0];
  return spans.map((span) => {
    if (span.start - cut - reached > LONGEST_PAUSE_MS) cut = span.start - reached;
    reached = Math.max(reached, span.end - cut);
    return { ...span, start: span.start - cut, end: span.end - cut };
  });
}

/** A worker has a lane for each chunk that it had at one time. */
function lanesOf(spans) {
  const lanes = [];
  for (const span of spans) {
    // Times are stored to the millisecond, so neighbours may seem to overlap by one.
    const free = lanes.find((lane) => lane.at(-1).end <= span.start + 1);
    if (free) free.push(span);
    else lanes.push([span]);
  }
  return lanes;
}

function block({ table, chunk, attempt, rows, seconds, error, colour, start, end }, total) {
  const title = `${table}, chunk ${chunk}, attempt ${attempt}: ${error ?? plural(rows, 'row')} (${duration(seconds)})`;
  const element = set(h(`i.chunk.${error ? 'faulty' : `colour${colour}`}`), { title });
  set(element.style, { left: `${(100 * start) / total}%`, width: `${(100 * (end - start)) / total}%` });
  return element;
}

export function timeline(tables) {
  const spans = spansOf(tables);
  if (spans.length === 0) return null;
  const total = spans.reduce((latest, { end }) => Math.max(latest, end), 1);
  const workers = [...new Set(spans.map(({ worker }) => worker))].sort().map((worker) => {
    const lanes = lanesOf(spans.filter((span) => span.worker === worker));
    return [
      h('span.worker', worker ?? "The run's process"),
      h(
        'div.lanes',
        lanes.map((lane) =>
          h(
            'div.lane',
            lane.map((span) => block(span, total)),
          ),
        ),
      ),
    ];
  });
  const axis = h(
    'div.axis',
    [0, 0.25, 0.5, 0.75, 1].map((part) => h('span', part ? duration((part * total) / 1000) : '0')),
  );
  const legend = tables
    .filter(({ chunks }) => chunks.some(({ error }) => !error))
    .map(({ name, position }) => h('span', h(`i.swatch.colour${position % COLOURS}`), name));
  const faulty = spans.some(({ error }) => error) && h('span', h('i.swatch.faulty'), 'failed attempt');
  return h(
    'section.card',
    h('h2', 'Chunks by worker'),
    h('div.timeline', workers, h('span'), axis),
    h('p.legend', legend, faulty),
  );
}
