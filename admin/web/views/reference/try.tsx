// Sending an operation's request to this gateway.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Field } from '../../lib/draft.ts';
import { duration } from '../../lib/format.ts';
import type { Operation, Parameter } from '../../lib/openapi.ts';
import { recall, remember } from '../../lib/storage.ts';
import {
  BODY,
  CONTENT_TYPE,
  curlFor,
  keyOf,
  type Outcome,
  sendTrial,
  trialOf,
} from '../../lib/trial.ts';
import { Copy } from '../../ui/button.tsx';
import { Code } from '../../ui/code.tsx';
import { Fields, Form, useDraft } from '../../ui/form.tsx';
import { Card } from '../../ui/layout.tsx';

const TOKEN: Field = {
  name: 'token',
  label: 'Token',
  input: 'password',
  required: true,
  hint: 'It is kept until this tab is closed.',
};

const keptToken = (): string =>
  recall('sessionStorage', 'reference') ??
  recall('sessionStorage', 'dashboard') ??
  recall('localStorage', 'dashboard') ??
  '';

function fieldFor(parameter: Parameter): Field {
  const { name, required, schema } = parameter;
  const choices = schema.type === 'boolean' ? ['true', 'false'] : schema.enum?.map(String);
  return {
    name: keyOf(parameter),
    label: name,
    half: true,
    // Under its other content types, a required parameter may be in the body instead.
    required: required && parameter.in === 'path',
    placeholder: required ? 'required' : schema.default?.toString(),
    choices: choices && [['', '—'], ...choices],
  };
}

function bodyFields({ requestBody }: Operation): Field[] {
  if (!requestBody) return [];
  const types = Object.keys(requestBody.content).filter((type) => type !== '*/*');
  const { example = '' } = requestBody.content[types[0]];
  const initial = typeof example === 'string' ? example : JSON.stringify(example, null, 2);
  return [
    { name: CONTENT_TYPE, label: CONTENT_TYPE, initial: types[0], suggestions: types },
    { name: BODY, label: 'Body', initial, lines: 4 },
  ];
}

function Result({ outcome }: { outcome: Outcome }): VNode {
  const { status, contentType, text, durationMs } = outcome;
  return (
    <>
      <p class="row">
        <span class={status < 300 ? 'badge good' : 'badge bad'}>{status}</span>
        <span class="muted">{[duration(durationMs), contentType].filter(Boolean).join(', ')}</span>
      </p>
      {text && <Code text={text} />}
    </>
  );
}

export function Try({ operation }: { operation: Operation }): VNode {
  const { method, parameters = [], security } = operation;
  const guarded = security.length > 0;
  const optional = parameters.filter(({ required }) => !required);
  const folded = operation.requestBody && optional.length > 2 ? optional : [];
  const shown = [
    ...(guarded ? [{ ...TOKEN, initial: keptToken() }] : []),
    ...parameters.filter((each) => !folded.includes(each)).map(fieldFor),
    ...bodyFields(operation),
  ];
  const more = folded.map(fieldFor);
  const fields = [...shown, ...more];
  const draft = useDraft(Object.fromEntries(fields.map((it) => [it.name, it.initial ?? ''])));
  const [outcome, setOutcome] = useState<Outcome>();
  const trial = trialOf(operation, draft.values);
  const command = curlFor(trial, guarded);

  const send = async (): Promise<void> => {
    const token = draft.values.token?.trim() ?? '';
    if (guarded) remember('sessionStorage', 'reference', token);
    setOutcome(undefined);
    setOutcome(await sendTrial(trial, token));
  };
  return (
    <Card title="Try it">
      <Form
        fields={[]}
        draft={draft}
        action={`Send ${method}`}
        look={method === 'DELETE' ? 'danger' : 'primary'}
        cancel={method === 'GET' ? undefined : <span class="hint">This acts on real data.</span>}
        onSubmit={send}
      >
        <Fields of={shown} draft={draft} />
        {more.length > 0 && (
          <details>
            <summary class="row unfold">Other parameters</summary>
            <Fields of={more} draft={draft} />
          </details>
        )}
      </Form>
      <div role="status" class="stack">
        {outcome && <Result outcome={outcome} />}
      </div>
      <div class="row spread">
        <h3>With curl</h3>
        <Copy text={command} what="command" />
      </div>
      <Code text={command} verbatim />
    </Card>
  );
}
