// The figures at the top of a view.
import type { ComponentChildren, VNode } from 'preact';
import { count, duration, NONE } from '../../lib/format.ts';
import type { Tally } from '../../lib/types.ts';
import type { Tone } from '../../ui/layout.tsx';

const LATE_MS = 60_000;
const VERY_LATE_MS = 3_600_000;

type Props = { label: string; value: string; tone?: Tone; children?: ComponentChildren };

export function Tile({ label, value, tone, children }: Props): VNode {
  return (
    <dl class="card tile">
      <dt>{label}</dt>
      <dd class={`figure ${tone ?? ''}`}>{value}</dd>
      <dd class="muted">{children}</dd>
    </dl>
  );
}

export function BacklogTiles({ of: { pending, awaiting, oldest_age_ms } }: { of: Tally }): VNode {
  const tone = oldest_age_ms > VERY_LATE_MS ? 'bad' : oldest_age_ms > LATE_MS ? 'warn' : undefined;
  return (
    <>
      <Tile label="Backlog" value={count(pending + awaiting)}>
        {awaiting
          ? `${count(awaiting)} awaiting a report`
          : pending
            ? 'Deliveries still owed'
            : 'Nothing is owed'}
      </Tile>
      <Tile
        label="Oldest waiting"
        value={oldest_age_ms ? duration(oldest_age_ms) : NONE}
        tone={tone}
      >
        {oldest_age_ms ? 'Since it was due' : 'All caught up'}
      </Tile>
    </>
  );
}
