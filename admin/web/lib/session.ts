// Who the visitor is, and how their token gets here and is kept.
import { createContext } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import { authorize, call } from './api.ts';
import { type Loaded, useLoad } from './load.ts';
import { recall, remember } from './storage.ts';
import { chooseTheme } from './theme.ts';
import type { Identity } from './types.ts';

export type Visitor = Identity & {
  /** Whether it is one of the operator's, and so sees every tenant. */
  operator: boolean;
  manages: boolean;
};

export type Session = Loaded<Visitor> & {
  token: string | null;
  /** The gateway has turned down the last token, or it has expired. */
  refused: boolean;
  signIn: (token: string, lasting: boolean) => void;
  signOut: () => void;
};

export const VisitorContext = createContext(null as unknown as Visitor);
export const useVisitor = (): Visitor => useContext(VisitorContext);

/** Takes "#token=…&theme=…" out of the address, so that it is not bookmarked or copied with it. */
function takeLink(): string | null {
  const link = new URLSearchParams(location.hash.slice(1));
  const [token, theme] = [link.get('token'), link.get('theme')];
  if (location.hash.startsWith('#/') || token === null) return null;
  if (theme) chooseTheme(theme, 'sessionStorage');
  history.replaceState(null, '', '#/');
  return token;
}

/** `name` keeps each page's token apart from the others'. */
export function useSession(name: string): Session {
  const store = (token: string | null, lasting = false): string | null => {
    remember('sessionStorage', name, lasting ? null : token);
    remember('localStorage', name, lasting ? token : null);
    return token;
  };
  const [state, setState] = useState(() => {
    const linked = takeLink();
    const kept = recall('sessionStorage', name) ?? recall('localStorage', name);
    return { token: linked === null ? kept : store(linked), refused: false };
  });
  const signIn = (token: string, lasting: boolean): void =>
    setState({ token: store(token, lasting), refused: false });
  const end = (refused: boolean): void => setState({ token: store(null), refused });

  // Giving a frame a new link does not load its page again.
  useEffect(() => {
    const onLink = (): void => {
      const linked = takeLink();
      if (linked !== null) signIn(linked, false);
    };
    addEventListener('hashchange', onLink);
    return () => removeEventListener('hashchange', onLink);
  }, []);

  const loaded = useLoad<Visitor>(
    state.token,
    async (signal) => {
      // A header cannot carry anything else, and no token has anything else.
      authorize((state.token ?? '').replace(/[^ -~]/g, '?'), () => end(true));
      const identity = await call<Identity>('GET', '/whoami', { signal });
      return { ...identity, operator: !identity.tenant, manages: identity.scope === 'manage' };
    },
    { everyMs: 60_000 },
  );
  return { ...state, ...loaded, signIn, signOut: () => end(false) };
}
