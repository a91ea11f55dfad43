// The operators' page, at /.
import { render, type VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import '../styles/all.css';
import { type Session, useSession, type Visitor, VisitorContext } from '../lib/session.ts';
import { Button, LinkButton } from '../ui/button.tsx';
import { Logo } from '../ui/door.tsx';
import { Audit } from '../views/access/audit.tsx';
import { Tenants } from '../views/access/tenants.tsx';
import { Tokens } from '../views/access/tokens.tsx';
import { type Area, COMMON_AREAS, Shell } from '../views/shell.tsx';
import { SignIn } from '../views/sign-in.tsx';

const TENANTS: Area = {
  label: 'Tenants',
  path: '/tenants',
  icon: 'tenants',
  letter: 't',
  views: { '': Tenants },
};
const MANAGERS_AREAS: Area[] = [
  { label: 'Tokens', path: '/tokens', icon: 'tokens', letter: 'k', views: { '': Tokens } },
  { label: 'Audit log', path: '/audit', icon: 'audit', letter: 'a', views: { '': Audit } },
];

function Dashboard({ visitor, signOut }: { visitor: Visitor; signOut: () => void }): VNode {
  const { operator, manages, portal, name, tenant } = visitor;
  const areas = useMemo(
    () => [
      ...COMMON_AREAS,
      ...(operator ? [TENANTS] : []),
      ...(manages && !portal ? MANAGERS_AREAS : []),
    ],
    [operator, manages, portal],
  );
  const account = (
    <>
      <span class="who">
        {name ?? tenant ?? 'Operator'}
        {!manages && ', reading'}
      </span>
      <LinkButton icon="code" look="quiet" label="API reference" to="docs" />
      <Button icon="leave" look="quiet" label="Sign out" onClick={signOut} />
    </>
  );
  return (
    <VisitorContext.Provider value={visitor}>
      <Shell
        areas={areas}
        look="dashboard"
        brand={
          <>
            <Logo /> Postern
          </>
        }
        account={account}
      />
    </VisitorContext.Provider>
  );
}

function complaintOf({ refused, data, problem }: Session): string | undefined {
  if (refused) return 'That token is wrong, or has expired or been revoked.';
  return data ? 'That token can only publish. Use one that can read or manage.' : problem?.message;
}

function App(): VNode | null {
  const session = useSession('dashboard');
  const { token, data, problem } = session;
  if (data && data.scope !== 'publish')
    return <Dashboard key={token} visitor={data} signOut={session.signOut} />;
  return token && !data && !problem ? null : (
    <SignIn complaint={complaintOf(session)} signIn={session.signIn} />
  );
}

render(<App />, document.body.appendChild(document.createElement('div')));
