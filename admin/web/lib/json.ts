// JSON that is a user's own is kept as text, since JSON.parse would round its numbers.
import { createScanner, findNodeAtLocation, type Node, parseTree } from 'jsonc-parser';

/** A JSON value, as it was written. */
export type JsonText = string;
export type Token = { kind: 'name' | 'string' | 'literal' | 'plain'; text: string };

const INDENT_MAX = 24;

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

const sourceOf = (text: string, node: Node): JsonText =>
  text.slice(node.offset, node.offset + node.length);

/** Like JSON.parse, but members with these names stay text unless they are null. */
export function parseKeeping(text: string, kept: string[]): unknown {
  const read = (node: Node): unknown => {
    const children = node.children ?? [];
    if (node.type === 'array') return children.map(read);
    if (node.type !== 'object') return node.value;
    const members = children.map(({ children: [name, value] = [] }) => [
      name.value,
      kept.includes(name.value) && value.type !== 'null' ? sourceOf(text, value) : read(value),
    ]);
    return Object.fromEntries(members);
  };
  const root = parseTree(text);
  return root && read(root);
}

/** A way to look up JSON pointers that pass through no array. */
export function pointersInto(text: JsonText): (pointer: string) => JsonText | undefined {
  const root = parseTree(text);
  return (pointer) => {
    const names = pointer.split('/').map((name) => name.replace(/~1/g, '/').replace(/~0/g, '~'));
    const node = root && findNodeAtLocation(root, names.slice(1));
    return node && sourceOf(text, node);
  };
}

/** The members of an object, each as text. */
export function membersOf(text: JsonText): [string, JsonText][] {
  return (parseTree(text)?.children ?? []).map(({ children: [name, value] = [] }) => [
    name.value,
    sourceOf(text, value),
  ]);
}

export function objectOf(members: [string, JsonText][]): JsonText {
  return `{${members.map(([name, value]) => `${JSON.stringify(name)}:${value}`).join(',')}}`;
}

/** The tokens of valid JSON with indentation among them, each spelled as it came. */
export function* laidOut(text: JsonText): Generator<Token> {
  const scanner = createScanner(text, true);
  const next = (): string => {
    scanner.scan();
    return text.slice(scanner.getTokenOffset(), scanner.getPosition());
  };
  let depth = 0;
  for (let token = next(), following = next(); token; token = following, following = next()) {
    const opens = token === '{' || token === '[';
    const closes = following === '}' || following === ']';
    depth += Number(opens) - Number(closes);
    yield { kind: kindOf(token, following), text: token === ':' ? ': ' : token };
    if (token === ',' || opens !== closes)
      yield { kind: 'plain', text: `\n${'  '.repeat(Math.min(depth, INDENT_MAX))}` };
  }
}

function kindOf(token: string, following: string): Token['kind'] {
  if (token.startsWith('"')) return following === ':' ? 'name' : 'string';
  return '{}[],:'.includes(token) ? 'plain' : 'literal';
}

export function indented(text: JsonText): string {
  return Array.from(laidOut(text), (token) => token.text).join('');
}
