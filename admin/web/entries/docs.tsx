// The API's reference, at /docs. All that it shows comes from /openapi.json.
import { render, type VNode } from 'preact';
import '../styles/all.css';
import '../styles/reference.css';
import { useLoad } from '../lib/load.ts';
import { type Description, operationsOf } from '../lib/openapi.ts';
import { href, useRoute } from '../lib/route.ts';
import { Logo } from '../ui/door.tsx';
import { When } from '../ui/layout.tsx';
import { Frame } from '../views/frame.tsx';
import { Contents } from '../views/reference/contents.tsx';
import { OperationView } from '../views/reference/operation.tsx';

function Reference({ api }: { api: Description }): VNode {
  const { path, query } = useRoute();
  const operations = operationsOf(api);
  const operation = operations.find(({ operationId }) => path === `/${operationId}`);
  const topic = api.tags.find(({ name }) => name === (operation?.tags[0] ?? query.topic))?.name;
  const tabs = [undefined, ...api.tags.map(({ name }) => name)].map((name) => ({
    label: name ?? 'All operations',
    to: href('/', { topic: name }),
    current: name === topic,
  }));
  return (
    <Frame
      look="dashboard"
      place={`${path} ${topic}`}
      tabs={tabs}
      brand={
        <>
          <Logo /> Postern API
        </>
      }
    >
      {operation ? (
        <OperationView operation={operation} api={api} />
      ) : (
        <Contents api={api} operations={operations} topic={topic} />
      )}
    </Frame>
  );
}

function App(): VNode {
  const loaded = useLoad<Description>('description', async (signal) => {
    const response = await fetch('openapi.json', { signal });
    if (!response.ok) throw `The description is not there: ${response.status}.`;
    return response.json();
  });
  return <When loaded={loaded}>{(api) => <Reference api={api} />}</When>;
}

render(<App />, document.body.appendChild(document.createElement('div')));
