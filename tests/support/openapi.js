import assert from 'node:assert/strict';
import Ajv from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';

/** The description lets objects gain members. Here, one that it does not name is a failure. */
function closed(value) {
  if (Array.isArray(value)) return value.map(closed);
  if (value?.constructor !== Object) return value;
  const copy = Object.fromEntries(Object.entries(value).map(([key, it]) => [key, closed(it)]));
  if (copy.$ref) copy.$ref = copy.$ref.replace('#/components/schemas/', 'postern:');
  return copy.properties ? { additionalProperties: false, ...copy } : copy;
}

const operationsIn = (items) =>
  Object.entries(items).flatMap(([path, item]) =>
    Object.entries(item).map(([method, it]) => ({ ...it, path, method: method.toUpperCase() })),
  );

/** The gateway's own description, and checks of real messages against it. */
export async function readDescription(gateway) {
  const document = await gateway.api('GET', '/openapi.json', undefined, { authorization: null });
  const options = { allErrors: true, allowUnionTypes: true, inlineRefs: false };
  const ajv = addFormats(new Ajv({ ...options, code: { optimize: false } }));
  for (const [name, schema] of Object.entries(document.components.schemas)) {
    ajv.addSchema(closed(schema), `postern:${name}`);
  }

  const compiled = new Map();
  function assertFits(schema, value, what) {
    const key = JSON.stringify(schema);
    if (!compiled.has(key)) compiled.set(key, ajv.compile(closed(schema)));
    const validate = compiled.get(key);
    assert.ok(validate(value), `${what}: ${JSON.stringify([validate.errors, value])}`);
  }

  function assertBody(content, contentType, text, what) {
    if (!content) return assert.equal(text, '', what);
    const type = contentType?.split(';')[0];
    const media = content[type] ?? content['*/*'];
    assert.ok(media, `${what} is ${type}`);
    if (media['x-itemSchema']) {
      for (const line of text.trim().split('\n')) {
        assertFits(media['x-itemSchema'], JSON.parse(line), what);
      }
    } else {
      const json = content[type] && type.endsWith('json');
      assertFits(media.schema, json ? JSON.parse(text) : text, what);
    }
  }

  /** `described` are `{name, required, schema}`. Our own headers must all be among them. */
  function assertHeaders(described, headers, what) {
    const names = described.map(({ name }) => name.toLowerCase());
    for (const name of Object.keys(headers)) {
      assert.ok(names.includes(name) || !/^(postern|webhook|svix)-/.test(name), `${what}: ${name}`);
    }
    for (const [i, { required, schema }] of described.entries()) {
      const text = headers[names[i]];
      if (text === undefined) assert.ok(!required, `${what} lacks ${names[i]}`);
      else assertFits(schema, schema.type === 'string' ? text : JSON.parse(text), what);
    }
  }

  return {
    document,
    operations: operationsIn(document.paths),
    assertBody,

    assertAnswer({ operationId, responses }, { status, headers, text }) {
      const what = `${operationId}'s ${status}`;
      const listed = responses[status];
      assert.ok(listed, `${what} is not described: ${text}`);
      const response = document.components.responses[listed.$ref?.split('/').pop()] ?? listed;
      const described = Object.entries(response.headers ?? {});
      assertHeaders(
        described.map(([name, header]) => ({ name, ...header })),
        headers,
        what,
      );
      assertBody(response.content, headers['content-type'], text, what);
    },

    assertDelivery(name, { headers, body }) {
      const { parameters, requestBody } = document.webhooks[name].post;
      assertHeaders(parameters, headers, name);
      assertBody(requestBody.content, headers['content-type'], body.toString(), name);
    },
  };
}
