import type { VNode } from 'preact';
import { duration, short } from '../../lib/format.ts';
import type { Series } from '../../lib/types.ts';
import { Chart, type Line } from '../../ui/chart.tsx';

/** The last step is still under way. A short one is left out, and a long one is scaled up. */
const SHORT_STEP_MS = 10_000;

/** Of the period. The rest is left out while it is from before the gateway started. */
const SHOWN_AT_LEAST = 0.25;

const UNITS = { s: 1, min: 60, h: 3600 };

/** In the shortest unit of time that makes whole numbers of these rates a second. */
function RateChart(props: { title: string; times: number[]; lines: Line[] }): VNode {
  const peak = Math.max(...props.lines.flatMap(({ values }) => values.map(Number)));
  const [unit, seconds] = Object.entries(UNITS).find(([, each]) => !peak || peak * each >= 1) ?? [
    'h',
    UNITS.h,
  ];
  const lines = props.lines.map((line) => ({
    ...line,
    values: line.values.map((rate) => rate && rate * seconds),
  }));
  return <Chart key={unit} {...props} lines={lines} format={(rate) => `${short(rate)}/${unit}`} />;
}

export function Charts({ series }: { series: Series }): VNode {
  const { step_ms, time } = series;
  const since = Date.parse(series.since);
  const unrecorded = time.filter((start) => start * 1000 + step_ms <= since).length;
  const first = Math.min(unrecorded, Math.floor(time.length * (1 - SHOWN_AT_LEAST)));
  const shown = <T,>(values: T[]): T[] =>
    values.slice(first, step_ms > SHORT_STEP_MS ? undefined : -1);
  const times = shown(time);
  const rates = (counts: number[]): (number | null)[] =>
    times.map((start, at) => {
      const end = start * 1000 + step_ms;
      if (end <= since) return null;
      const recordedMs = Math.min(end, Date.now()) - Math.max(start * 1000, since);
      return (counts[first + at] * 1000) / Math.max(recordedMs, Math.min(step_ms, SHORT_STEP_MS));
    });
  return (
    <div class="charts">
      <RateChart
        title="Throughput"
        times={times}
        lines={[
          { label: 'Delivered', tone: 'good', values: rates(series.completed), filled: true },
          { label: 'Published', tone: 'info', values: rates(series.published) },
        ]}
      />
      <RateChart
        title="Failures"
        times={times}
        lines={[
          { label: 'Attempts', tone: 'warn', values: rates(series.failed_attempts), filled: true },
          { label: 'For good', tone: 'bad', values: rates(series.failed) },
        ]}
      />
      <Chart
        title="Latency"
        times={times}
        format={duration}
        lines={[
          { label: 'p50', tone: 'good', values: shown(series.latency_p50_ms), filled: true },
          { label: 'p95', tone: 'info', values: shown(series.latency_p95_ms) },
          { label: 'p99', tone: 'plain', values: shown(series.latency_p99_ms) },
        ]}
      />
    </div>
  );
}
