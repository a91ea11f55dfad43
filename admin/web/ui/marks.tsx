// Small things within a line.
import type { VNode } from 'preact';
import { moment, NONE, relative, sentence } from '../lib/format.ts';
import type { Tone } from './layout.tsx';

const TONES: Record<string, Tone> = {
  completed: 'good',
  healthy: 'good',
  created: 'good',
  pending: 'info',
  awaiting: 'info',
  scheduled: 'info',
  updated: 'info',
  paused: 'warn',
  unproven: 'warn',
  throttled: 'warn',
  deprecated: 'warn',
  failed: 'bad',
  failing: 'bad',
  unreachable: 'bad',
  disabled: 'bad',
  deleted: 'bad',
};

export const toneOf = (state: string): Tone => TONES[state] ?? 'plain';

export function Badge({ state }: { state: string }): VNode {
  return <span class={`badge ${toneOf(state)}`}>{sentence(state)}</span>;
}

export function Time({ at, exact }: { at?: string | null; exact?: boolean }): VNode {
  if (!at) return <span class="muted">{NONE}</span>;
  return (
    <time dateTime={at} title={exact ? at : moment(at)}>
      {exact ? moment(at) : relative(at)}
    </time>
  );
}

export function Chips({ of, max = of.length }: { of: string[]; max?: number }): VNode {
  return (
    <span class="chips">
      {of.slice(0, max).map((text) => (
        <code key={text}>{text}</code>
      ))}
      {of.length > max && <span class="muted">+{of.length - max}</span>}
    </span>
  );
}
