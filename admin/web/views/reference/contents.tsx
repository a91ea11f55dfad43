// The list of operations, by topic, and the search among them.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Description, Operation } from '../../lib/openapi.ts';
import { href } from '../../lib/route.ts';
import { LinkButton } from '../../ui/button.tsx';
import { Control } from '../../ui/form.tsx';
import { Card, Empty, Page } from '../../ui/layout.tsx';
import { Prose } from './members.tsx';
import { Method } from './operation.tsx';

function fits({ summary, method, path = '', operationId }: Operation, search: string): boolean {
  const text = `${summary} ${method} ${path} ${operationId}`.toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

/** Those of one topic, or of all. */
export function Contents(props: {
  api: Description;
  operations: Operation[];
  topic?: string;
}): VNode {
  const { api, topic } = props;
  const [search, setSearch] = useState('');
  const found = props.operations.filter((each) => fits(each, search));
  const chapters = api.tags
    .filter(({ name }) => !topic || name === topic)
    .map((tag) => ({ ...tag, operations: found.filter(({ tags }) => tags.includes(tag.name)) }))
    .filter(({ operations }) => operations.length > 0);
  const download = (
    <LinkButton to="openapi.json" icon="download">
      OpenAPI 3.1
    </LinkButton>
  );
  return (
    <Page title={topic ?? 'API reference'} about={`Version ${api.info.version}`} actions={download}>
      {!topic && <Prose text={api.info.description} />}
      <Control
        field={{ name: 'search', label: 'Find an operation' }}
        value={search}
        onValue={setSearch}
      />
      {chapters.length === 0 && <Empty icon="search" title="No operation fits" />}
      {chapters.map(({ name, description, operations }) => (
        <Card key={name} title={name}>
          <Prose text={description} />
          <ul class="operations">
            {operations.map((each) => (
              <li key={each.operationId}>
                <a href={href(`/${each.operationId}`)}>
                  <Method of={each} /> <span>{each.summary}</span>{' '}
                  <code class="muted">{each.path}</code>
                </a>
              </li>
            ))}
          </ul>
        </Card>
      ))}
    </Page>
  );
}
