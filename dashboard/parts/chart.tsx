import { useLayoutEffect, useRef } from 'preact/hooks';
import UPlot from 'uplot';

const HEIGHT = 190;

export interface ChartPoint {
  at: string;
  /** Null leaves a gap. */
  value: number | null;
  isMarked: boolean;
}

interface ChartProps {
  title: string;
  note?: string;
  points: ChartPoint[];
  /** In full, and short enough for the axis. */
  format(value: number): string;
  tick(value: number): string;
  /** The steps that the axis may take, if not decimal ones. */
  steps?: number[];
}

function optionsOf(box: HTMLElement, { title, format, tick, steps }: ChartProps): UPlot.Options {
  const colour = (name: string) => () => getComputedStyle(box).getPropertyValue(`--${name}`);
  const axis = { stroke: colour('quiet'), grid: { stroke: colour('line'), width: 1 }, ticks: { show: false } };
  const value = (_: UPlot, number: number | null) => (number === null ? '–' : format(number));
  const day = (seconds: number) =>
    new Date(seconds * 1000).toLocaleDateString('en-GB', { day: 'numeric', month: 'short' });
  const time = (seconds: number) => new Date(seconds * 1000).toLocaleTimeString('en-GB', { timeStyle: 'short' });
  return {
    ...{ width: box.clientWidth, height: HEIGHT },
    scales: { y: { range: (_, __, most) => [0, most * 1.1 || 1] } },
    axes: [
      { ...axis, size: 28, space: 70, values: (_, ticks, __, ___, step) => ticks.map(step < 86_400 ? time : day) },
      { ...axis, size: 58, ...(steps && { incrs: steps }), values: (_, ticks) => ticks.map(tick) },
    ],
    series: [
      { label: 'Run', value: (_, seconds) => (seconds === null ? '–' : `${day(seconds)} ${time(seconds)}`) },
      { label: title, value, stroke: colour('blue'), width: 2, points: { show: true, size: 4 } },
      {
        label: 'Unusual',
        value,
        stroke: colour('amber'),
        paths: () => null,
        points: { show: true, size: 12, width: 3, fill: 'transparent' },
      },
    ],
  };
}

/** The table beside it has the same figures, for those who cannot see it. */
export function Chart(props: ChartProps) {
  const { title, note, points } = props;
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const element = box.current as HTMLElement;
    const data: UPlot.AlignedData = [
      points.map(({ at }) => Date.parse(at) / 1000),
      points.map(({ value }) => value),
      points.map(({ value, isMarked }) => (isMarked ? value : null)),
    ];
    const plot = new UPlot(optionsOf(element, props), data, element);
    const observer = new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      plot.destroy();
    };
  }, [JSON.stringify(points)]);
  const marked = points.filter(({ isMarked }) => isMarked).length;
  return (
    <div class="card chart">
      <h2>
        {title} <small>{note}</small>
      </h2>
      <div ref={box} role="img" aria-label={`${title} over ${points.length} runs, of which ${marked} unusual`} />
    </div>
  );
}
