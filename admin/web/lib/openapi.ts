// The gateway's description of its API, as far as the reference uses it.
export type Schema = {
  $ref?: string;
  type?: string | string[];
  format?: string;
  description?: string;
  enum?: (string | null)[];
  default?: unknown;
  minimum?: number;
  maximum?: number;
  items?: Schema;
  anyOf?: Schema[];
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
};

export type Media = { schema: Schema; 'x-itemSchema'?: Schema; example?: unknown };
export type Content = Record<string, Media>;

export type Parameter = {
  name: string;
  in: 'path' | 'query' | 'header';
  required: boolean;
  description: string;
  schema: Schema;
};

export type Answer = {
  $ref?: string;
  description: string;
  headers?: Record<string, Omit<Parameter, 'name' | 'in'>>;
  content?: Content;
};

type Described = {
  operationId: string;
  tags: string[];
  summary: string;
  description?: string;
  parameters?: Parameter[];
  security: { token: string[] }[];
  'x-open-to'?: 'operator' | 'tenant' | 'portal';
  requestBody?: { required: boolean; content: Content };
  responses: Record<string, Answer>;
};

/** One that the gateway sends has no path. */
export type Operation = Described & { method: string; path?: string };

type Items = Record<string, Record<string, Described>>;

export type Description = {
  info: { version: string; description: string };
  tags: { name: string; description: string }[];
  paths: Items;
  webhooks: Items;
  components: { schemas: Record<string, Schema>; responses: Record<string, Answer> };
};

export function operationsOf({ paths, webhooks }: Description): Operation[] {
  return Object.entries({ ...paths, ...webhooks }).flatMap(([key, item]) =>
    Object.entries(item).map(([method, described]) => ({
      ...described,
      method: method.toUpperCase(),
      path: key in paths ? key : undefined,
    })),
  );
}

export const nameIn = (reference: string): string => reference.replace(/.*\//, '');

export function resolve(schema: Schema, api: Description): Schema {
  return schema.$ref ? api.components.schemas[nameIn(schema.$ref)] : schema;
}

/** As TypeScript would write it, but with an object by its name alone. */
export function typeOf(schema: Schema, api: Description): string {
  const { anyOf, enum: choices, type = 'any', format, items, ...rest } = resolve(schema, api);
  if (choices) return choices.map((choice) => JSON.stringify(choice)).join(' | ');
  if (schema.$ref) return nameIn(schema.$ref);
  if (anyOf) return anyOf.map((each) => typeOf(each, api)).join(' | ');
  const wordFor = (word: string): string => {
    const values = rest.additionalProperties;
    if (word === 'array' && items) return `${typeOf(items, api).replace(/.* .*/, '($&)')}[]`;
    if (word === 'object' && typeof values === 'object') return `map of ${typeOf(values, api)}`;
    if (word === 'string' && format) return format === 'binary' ? 'bytes' : 'time';
    return word;
  };
  return [type].flat().map(wordFor).join(' | ');
}

/** The object that a schema is, may be, or is an array of. */
export function objectIn(schema: Schema, api: Description): Schema | undefined {
  const resolved = resolve(schema, api);
  if (resolved.properties) return resolved;
  const inner = resolved.items ? [resolved.items] : (resolved.anyOf ?? []);
  return inner.map((each) => objectIn(each, api)).find(Boolean);
}
