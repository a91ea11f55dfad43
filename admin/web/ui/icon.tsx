import type { VNode } from 'preact';

/** Strokes on a grid of 20. */
const SHAPES = {
  overview: 'M2.5 10.5h3.5l2.5-6.5 3.5 12 2.2-5.5h3.3',
  subscriptions: 'M3 10h4.5M7.5 10c3 0 2-5.5 6-5.5H17M7.5 10c3 0 2 5.5 6 5.5H17M7.5 10H17',
  events: 'M11 2.5 4.5 11H9.5L9 17.5 15.5 9H10.5z',
  catalogue:
    'M10 5.5C8.5 4 6 3.8 3 4v11c3-.2 5.5 0 7 1.5 1.5-1.5 4-1.7 7-1.5V4c-3-.2-5.5 0-7 1.5v11',
  tenants: 'M4 17V3.5h8V17M12 8.5h4V17M2.5 17h15M7 7h2M7 10h2M7 13h2',
  tokens: 'M9.2 10.8a3.6 3.6 0 1 0 .01.01L16.5 3.5M14 6l2.2 2.2',
  audit: 'M10 3a7 7 0 1 0 .01 0M10 6v4.2l2.8 1.6',
  code: 'm7 6-4 4 4 4M13 6l4 4-4 4',
  plus: 'M10 4.5v11M4.5 10h11',
  check: 'm4.5 10.5 3.5 3.5 7.5-8',
  cross: 'm5.5 5.5 9 9m0-9-9 9',
  warning: 'M10 3 2.5 16.5h15zM10 8.5v3.3M10 14.1v.1',
  search: 'M9 3.5a5.5 5.5 0 1 0 .01 0M13 13l4 4',
  copy: 'M7.5 7.5h9v9h-9zM4.5 12.5h-1v-9h9v1',
  download: 'M10 3v10m-4-4 4 4 4-4M4 16.5h12',
  pause: 'M7 4.5v11M13 4.5v11',
  play: 'M6 4v12l10-6z',
  replay: 'M4 10.5A6 6 0 1 0 6 5.5L3.5 8m0-4v4h4',
  send: 'M17 3 3 8.5l5.5 3 3 5.5zM8.5 11.5 17 3',
  edit: 'm3.5 16.5.8-3.6 9.2-9.2 2.8 2.8-9.2 9.2z',
  outside: 'M8 4.5H4V16h11.5v-4M11.5 3.5h5v5M16.5 3.5l-7 7',
  theme: 'M16.5 11.8A6.8 6.8 0 1 1 8.2 3.5a5.8 5.8 0 0 0 8.3 8.3',
  keyboard: 'M2.5 5h15v10h-15zM6 8.3h.1M10 8.3h.1M14 8.3h.1M7 12h6',
  leave: 'M8 3.5H4v13h4M13 6.5l3.5 3.5-3.5 3.5M16.5 10H8',
};

export type IconName = keyof typeof SHAPES;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 20 20" aria-hidden="true">
      <path d={SHAPES[name]} />
    </svg>
  );
}
