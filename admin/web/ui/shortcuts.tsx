// Keys that work anywhere but in a field.
import { useEffect } from 'preact/hooks';
import { go } from '../lib/route.ts';
import { Done, openDialog } from './dialog.tsx';
import type { IconName } from './icon.tsx';

export type Section = { label: string; path: string; icon: IconName; letter: string };

function moveThroughRows(step: number): void {
  const links = Array.from(document.querySelectorAll<HTMLElement>('.row-link'));
  const at = links.indexOf(document.activeElement as HTMLElement);
  links[at < 0 ? 0 : at + step]?.focus();
}

export function showShortcuts(sections: Section[]): void {
  const keys = [
    ...sections.map(({ letter, label }) => [`g ${letter}`, `Go to ${label.toLowerCase()}`]),
    ['/', 'Search this list, or events'],
    ['Esc', 'Leave the search, or close a dialog'],
    ['j', 'Next row'],
    ['k', 'Previous row'],
    ['?', 'Show these keys'],
  ];
  openDialog(
    'Keyboard',
    <>
      <dl class="facts">
        {keys.map(([presses, effect]) => (
          <div key={presses}>
            <dt class="row">
              {presses.split(' ').map((press) => (
                <kbd key={press}>{press}</kbd>
              ))}
            </dt>
            <dd>{effect}</dd>
          </div>
        ))}
      </dl>
      <Done />
    </>,
  );
}

function focusSearch(): void {
  const field = (): HTMLElement | null => document.querySelector('search input');
  if (!field()) {
    addEventListener('hashchange', () => setTimeout(() => field()?.focus()), { once: true });
    go('/events');
  }
  field()?.focus();
}

export function useShortcuts(sections: Section[]): void {
  useEffect(() => {
    const single: Record<string, () => void> = {
      '/': focusSearch,
      j: () => moveThroughRows(1),
      k: () => moveThroughRows(-1),
      '?': () => showShortcuts(sections),
    };
    let previous = '';
    const onKey = (event: KeyboardEvent): void => {
      if (event.key === 'Escape') document.querySelector<HTMLElement>('search :focus')?.blur();
      const typing = (event.target as Element).closest('input, textarea, select, dialog');
      if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
      const section = previous === 'g' && sections.find(({ letter }) => letter === event.key);
      const action = section ? () => go(section.path) : single[event.key];
      previous = event.key;
      if (!action) return;
      event.preventDefault();
      action();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, [sections]);
}
