// One tenant's page, at /portal, opened by a link and perhaps in another site's frame.
import { render, type VNode } from 'preact';
import '../styles/all.css';
import { useSession, type Visitor, VisitorContext } from '../lib/session.ts';
import { Door } from '../ui/door.tsx';
import { COMMON_AREAS, Shell } from '../views/shell.tsx';

const FETCH_ANOTHER = 'Go back to where you came from, and open the portal again.';

function Portal({ visitor }: { visitor: Visitor }): VNode {
  const account = !visitor.manages && <span class="who">Read only</span>;
  return (
    <VisitorContext.Provider value={visitor}>
      <Shell
        areas={COMMON_AREAS}
        look="portal"
        brand={<span class="who">{visitor.tenant_name ?? visitor.tenant}</span>}
        account={account}
      />
    </VisitorContext.Provider>
  );
}

function App(): VNode | null {
  const { token, data, problem, refused } = useSession('portal');
  // Another site may frame this page, so it never acts with a wider token.
  if (data?.portal) return <Portal key={token} visitor={data} />;
  if (token && !data && !problem) return null;
  const title = refused
    ? 'This link has expired'
    : problem
      ? problem.message
      : 'This is not a portal link';
  return (
    <Door title={title}>
      <p class="muted">{problem ? 'This page keeps trying.' : FETCH_ANOTHER}</p>
    </Door>
  );
}

render(<App />, document.body.appendChild(document.createElement('div')));
