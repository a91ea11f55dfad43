// Numbers and times, for people.
const exact = new Intl.NumberFormat('en');
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const rough = new Intl.NumberFormat('en', { maximumSignificantDigits: 2 });
const dateAndTime = new Intl.DateTimeFormat(undefined, {
  dateStyle: 'medium',
  timeStyle: 'medium',
});

export const NONE = '—';

export const count = (n: number): string => (n < 1e6 ? exact : compact).format(n);

export const short = (n: number): string => (n < 10 ? rough : compact).format(n);

export const plural = (n: number, one: string, many = `${one}s`): string =>
  `${count(n)} ${n === 1 ? one : many}`;

export const percent = (share: number): string => `${short(share * 100)}%`;

export function size(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  const power = Math.min(Math.floor(Math.log2(bytes) / 10), 4);
  return `${short(bytes / 1024 ** power)} ${' KMGT'[power]}iB`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${short(ms)} ms`;
  if (ms < 60_000) return `${rough.format(ms / 1000)} s`;
  const minutes = Math.floor(ms / 60_000);
  const hours = Math.floor(minutes / 60);
  if (hours === 0) return `${minutes} min`;
  if (hours < 24) return minutes % 60 ? `${hours} h ${minutes % 60} min` : `${hours} h`;
  const days = `${Math.floor(hours / 24)} d`;
  return hours % 24 && hours < 240 ? `${days} ${hours % 24} h` : days;
}

const wholeSeconds = (ms: number): number => Math.max(Math.round(ms / 1000), 1) * 1000;

export const age = (time: string): string => duration(wholeSeconds(Date.now() - Date.parse(time)));

export function relative(time: string): string {
  const ms = Date.parse(time) - Date.now();
  if (ms >= 1000) return `in ${duration(wholeSeconds(ms))}`;
  return ms > -2000 ? 'just now' : `${age(time)} ago`;
}

export const moment = (time: string | number): string => dateAndTime.format(new Date(time));

export const sentence = (text: string): string =>
  text.charAt(0).toUpperCase() + text.slice(1).replaceAll('_', ' ');
