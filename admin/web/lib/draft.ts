// A form's fields are described by a table, which says how each goes to and from the API's JSON.
import { Problem } from './api.ts';
import { indented, type JsonText, membersOf, objectOf } from './json.ts';

export type Values = Record<string, string>;

/** `write` is given trimmed text that is not empty, and throws what is wrong with it. */
export type Codec = {
  read: (stored: never, whole: never) => string;
  write: (text: string, values: Values) => JsonText;
};

export type Field = {
  /** The member's name; "a.b" for a member of a member. */
  name: string;
  label: string;
  hint?: string;
  placeholder?: string;
  initial?: string;
  /** Values, or values with their labels. */
  choices?: (string | [string, string])[];
  suggestions?: string[];
  /** Makes it a box for code, of so many lines. */
  lines?: number;
  input?: 'password' | 'datetime-local';
  required?: boolean;
  /** Two of these share a row. */
  half?: boolean;
  codec?: Codec;
};

const TEXT: Codec = { read: String, write: (text) => JSON.stringify(text) };

export const JSON_TEXT: Codec = {
  read: indented,
  write: (text) => {
    JSON.parse(text);
    return text;
  },
};

/** A number, true or false. Anything else goes as a string, for the gateway to refuse. */
export const LITERAL: Codec = {
  read: String,
  write: (text) => (/^(true|false|(0|[1-9]\d*)(\.\d+)?)$/.test(text) ? text : JSON.stringify(text)),
};

export const wordsOf = (text: string): string[] => text.split(/[\s,]+/).filter(Boolean);

export const WORDS: Codec = {
  read: (words: string[]) => words.join(', '),
  write: (text) => JSON.stringify(wordsOf(text)),
};

export const LOCAL_TIME: Codec = { read: String, write: (text) => JSON.stringify(new Date(text)) };

export const YES_OR_NO: Field['choices'] = [
  ['false', 'No'],
  ['true', 'Yes'],
];

/** The texts that a form starts with, for a stored document or a new one. */
export function valuesOf(fields: Field[], stored?: object): Values {
  const entries = fields.map(({ name, codec = TEXT, choices, initial }) => {
    const value = name
      .split('.')
      .reduce<unknown>((within, member) => (within as Values | undefined)?.[member], stored);
    if (value != null) return [name, codec.read(value as never, stored as never)];
    return [name, initial ?? [choices?.[0] ?? ''].flat()[0]];
  });
  return Object.fromEntries(entries);
}

function written({ name, label, codec = TEXT }: Field, values: Values): JsonText {
  const text = values[name].trim();
  try {
    return text ? codec.write(text, values) : 'null';
  } catch (error) {
    throw new Problem(`${label}: ${(error as Error).message}`, 422, name);
  }
}

/**
 * The request's body. Given the values that an edit began with, it has only what has changed,
 * and a field or a whole object that was emptied is null. Otherwise it has whatever is filled in.
 */
export function documentOf(fields: Field[], values: Values, before?: Values): JsonText {
  const members = new Map<string, JsonText>();
  for (const field of fields) {
    if (values[field.name].trim() === (before?.[field.name].trim() ?? '')) continue;
    const [outer, inner] = field.name.split('.');
    const value = written(field, values);
    const nested = fields.some(({ name }) => name.startsWith(`${outer}.`) && values[name].trim());
    const siblings = membersOf(members.get(outer) ?? '{}');
    members.set(outer, nested ? objectOf([...siblings, [inner, value]]) : value);
  }
  return objectOf([...members]);
}

/** The field that a problem is about, which the gateway may name by a place inside it. */
export function fieldAtFault(fields: Field[], problem?: Problem): Field | undefined {
  const place = problem?.field ?? '';
  return fields.find(({ name }) => place.startsWith(name) && !/^\w/.test(place.slice(name.length)));
}
