// Light or dark: the system's choice, unless the visitor or a link has made another.
import { recall, remember, type Shelf } from './storage.ts';
import { Watched } from './watched.ts';

const systemDark = matchMedia('(prefers-color-scheme: dark)');
let chosen = recall('sessionStorage', 'theme') ?? recall('localStorage', 'theme');

export const dark = new Watched(false);

function apply(): void {
  const isDark = chosen ? chosen === 'dark' : systemDark.matches;
  document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
  dark.set(isDark);
}

export function chooseTheme(theme: string, shelf: Shelf): void {
  chosen = theme;
  remember('sessionStorage', 'theme', null);
  remember(shelf, 'theme', theme);
  apply();
}

/** Turning back to the system's choice follows the system again. */
export function toggleTheme(): void {
  chooseTheme(
    dark.value !== systemDark.matches ? '' : dark.value ? 'light' : 'dark',
    'localStorage',
  );
}

systemDark.addEventListener('change', apply);
apply();
