// A line that says what an action has done.
import type { VNode } from 'preact';
import { problemOf } from '../lib/api.ts';
import { useWatched, Watched } from '../lib/watched.ts';
import { Icon } from './icon.tsx';

const shown = new Watched<{ text: string; bad: boolean } | null>(null);
let timer: number | undefined;

export function toast(text: string, bad = false): void {
  shown.set({ text, bad });
  clearTimeout(timer);
  timer = window.setTimeout(() => shown.set(null), bad ? 10_000 : 4000);
}

/** Says how the work went. */
export function report(work: Promise<unknown>, success: string): Promise<void> {
  return work.then(
    () => toast(success),
    (error) => toast(problemOf(error).message, true),
  );
}

export function Toasts(): VNode {
  const message = useWatched(shown);
  return (
    <div class="toasts" role="status">
      {message && (
        <p class="toast">
          <Icon name={message.bad ? 'warning' : 'check'} />
          {message.text}
        </p>
      )}
    </div>
  );
}
