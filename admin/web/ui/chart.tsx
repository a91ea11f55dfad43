// A chart over time. Its legend shows the values under the pointer, or else the latest.
import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import 'uplot/dist/uPlot.min.css';
import { NONE } from '../lib/format.ts';
import { dark } from '../lib/theme.ts';
import { useWatched } from '../lib/watched.ts';
import { Card, type Tone } from './layout.tsx';

export type Line = { label: string; tone: Tone; values: (number | null)[]; filled?: boolean };

type Props = {
  title: string;
  /** In seconds since 1970. */
  times: number[];
  lines: Line[];
  format: (value: number) => string;
};

const HEIGHT = 168;
const FONT = '11px Inter, system-ui, sans-serif';

function clockOf(seconds: number, exact: boolean): string {
  return new Date(seconds * 1000).toLocaleTimeString(undefined, {
    timeStyle: exact ? 'medium' : 'short',
    hourCycle: 'h23',
  });
}

function optionsFor(box: HTMLElement, { lines, format }: Props): uPlot.Options {
  const colour = (name: string): string => getComputedStyle(box).getPropertyValue(`--${name}`);
  const axis = { font: FONT, stroke: colour('muted'), ticks: { show: false } };
  return {
    width: box.clientWidth,
    height: HEIGHT,
    padding: [10, 28, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, points: { size: 7 } },
    scales: { y: { range: (_, __, max) => [0, max ? max * 1.15 : 1] } },
    axes: [
      {
        ...axis,
        grid: { show: false },
        size: 26,
        space: 64,
        values: (_, ticks, __, ___, step) => ticks.map((tick) => clockOf(tick, step < 60)),
      },
      {
        ...axis,
        grid: { stroke: colour('line'), width: 1 },
        size: 60,
        space: 34,
        values: (_, ticks) => ticks.map((tick) => (tick ? format(tick) : '0')),
      },
    ],
    series: [
      {},
      ...lines.map(({ tone, filled }) => ({
        stroke: colour(`${tone}-mark`),
        fill: filled ? `${colour(`${tone}-mark`)}1f` : undefined,
        width: 1.5,
        points: { show: false, filter: lonePoints, size: 4, fill: colour(`${tone}-mark`) },
      })),
    ],
  };
}

/** A value between two gaps has no line to show it. */
function lonePoints(plot: uPlot, line: number): number[] {
  const values = Array.from(plot.data[line]);
  return values.flatMap((value, at) =>
    value != null && values[at - 1] == null && values[at + 1] == null ? [at] : [],
  );
}

export function Chart(props: Props): VNode {
  const { title, times, lines, format } = props;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [pointed, setPointed] = useState<number | null>(null);

  useLayoutEffect(() => {
    const element = box.current as HTMLElement;
    const hooks = { setCursor: [({ cursor }: uPlot) => setPointed(cursor.idx ?? null)] };
    const made = new uPlot({ ...optionsFor(element, props), hooks }, [[]], element);
    const observer = new ResizeObserver(() =>
      made.setSize({ width: element.clientWidth, height: HEIGHT }),
    );
    observer.observe(element);
    plot.current = made;
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [useWatched(dark)]);
  useLayoutEffect(
    () => plot.current?.setData([times, ...lines.map(({ values }) => values)]),
    [times, dark.value],
  );

  const legend = (
    <div class="legend">
      {pointed !== null && <span>{clockOf(times[pointed], true)}</span>}
      {lines.map(({ label, tone, values }) => {
        const value = values.at(pointed ?? -1);
        return (
          <span key={label}>
            <i class={tone} /> {label} <b>{value == null ? NONE : format(value)}</b>
          </span>
        );
      })}
    </div>
  );
  const peaks = lines.map(
    ({ label, values }) => `${label} peaked at ${format(Math.max(0, ...values.map(Number)))}`,
  );
  return (
    <Card title={title} actions={legend} flush>
      <div ref={box} class="chart" role="img" aria-label={`${title}: ${peaks.join(', ')}`} />
    </Card>
  );
}
