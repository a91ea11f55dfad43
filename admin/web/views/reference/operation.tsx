// All that the description says of one operation.
import type { VNode } from 'preact';
import { type Answer, type Description, nameIn, type Operation } from '../../lib/openapi.ts';
import { Card, Page, type Tone } from '../../ui/layout.tsx';
import { Bodies, Members, Prose } from './members.tsx';
import { Try } from './try.tsx';

const TONES: Record<string, Tone> = { GET: 'info', POST: 'good', DELETE: 'bad' };
const PLACES = { path: 'Path', query: 'Query', header: 'Headers' };
const CALLERS = {
  operator: 'It must not be for one tenant.',
  tenant: "It may be a tenant's.",
  portal: "It may be a tenant's, or a portal link's.",
};

export function Method({ of }: { of: Operation }): VNode {
  return <code class={`method ${TONES[of.method] ?? 'warn'}`}>{of.method}</code>;
}

function accessTo({ security: [needs], 'x-open-to': openTo = 'operator' }: Operation): string {
  if (!needs) return 'Needs no token.';
  const [scope] = needs.token;
  const scopes = scope === 'manage' ? '`manage`' : `\`${scope}\` or \`manage\``;
  return `Needs a token with ${scope ? `the scope ${scopes}` : 'any scope'}. ${CALLERS[openTo]}`;
}

function Reply(props: { status: string; listed: Answer; api: Description; open: boolean }): VNode {
  const { status, listed, api } = props;
  const answer = listed.$ref ? api.components.responses[nameIn(listed.$ref)] : listed;
  const headers = Object.entries(answer.headers ?? {}).map(([name, it]) => ({ name, ...it }));
  const head = (
    <>
      <span class={status.startsWith('2') ? 'badge good' : 'badge plain'}>
        {status === 'default' ? 'Other' : status}
      </span>
      <Prose text={answer.description} />
    </>
  );
  if (!answer.content) return <div class="response">{head}</div>;
  return (
    <details open={props.open}>
      <summary class="response">{head}</summary>
      <div class="stack">
        {headers.length > 0 && <Members of={headers} api={api} shown />}
        <Bodies content={answer.content} api={api} shown />
      </div>
    </details>
  );
}

export function OperationView(props: { operation: Operation; api: Description }): VNode {
  const { operation, api } = props;
  const { path, parameters = [], requestBody, responses } = operation;
  const route = (
    <p class="row">
      <Method of={operation} />
      <code class="name">{path ?? "to the subscription's url"}</code>
    </p>
  );
  return (
    <Page title={operation.summary} about={route}>
      <div class="columns">
        <div class="stack">
          <Prose text={operation.description} />
          {path && <Prose text={accessTo(operation)} />}
          {Object.entries(PLACES).map(([place, title]) => {
            const here = parameters.filter((each) => each.in === place);
            return (
              here.length > 0 && (
                <Card key={place} title={title}>
                  <Members of={here} api={api} shown={!path} />
                </Card>
              )
            );
          })}
          {requestBody && (
            <Card title={requestBody.required ? 'Body' : 'Body, if any'}>
              <Bodies content={requestBody.content} api={api} shown={!path} />
            </Card>
          )}
          <Card title={path ? 'Answers' : 'Your answer'}>
            {Object.entries(responses).map(([status, listed], i) => (
              <Reply key={status} status={status} listed={listed} api={api} open={i === 0} />
            ))}
          </Card>
        </div>
        {path && <Try operation={operation} />}
      </div>
    </Page>
  );
}
