// What surrounds every view of every page: the brand, the tabs and the choice of theme.
import type { ComponentChildren, VNode } from 'preact';
import { useErrorBoundary, useLayoutEffect, useRef } from 'preact/hooks';
import { toggleTheme } from '../lib/theme.ts';
import { Button } from '../ui/button.tsx';
import { Icon, type IconName } from '../ui/icon.tsx';
import { Alert } from '../ui/layout.tsx';
import { Toasts } from '../ui/toast.tsx';

export type Tab = { label: string; to: string; current: boolean; icon?: IconName };

export type FrameProps = {
  look: 'dashboard' | 'portal';
  brand: ComponentChildren;
  account?: ComponentChildren;
};

function Contained({ children }: { children: VNode }): VNode {
  const [error] = useErrorBoundary(reportError);
  return error ? <Alert>This view could not be shown: {String(error)}</Alert> : children;
}

/** When `place` changes, the view begins afresh. */
export function Frame(props: FrameProps & { place: string; tabs: Tab[]; children: VNode }): VNode {
  const { look, brand, account, place, tabs, children } = props;
  const main = useRef<HTMLElement>(null);
  const first = useRef(true);

  // As when a page is loaded, except at first, when a frame must not take its host's focus.
  useLayoutEffect(() => {
    if (!first.current) main.current?.focus({ preventScroll: true });
    first.current = false;
    scrollTo(0, 0);
    const tab = document.querySelector<HTMLElement>('header [aria-current]');
    tab?.parentElement?.scrollTo(tab.offsetLeft + tab.offsetWidth / 2 - innerWidth / 2, 0);
  }, [place]);

  return (
    <div class={`shell ${look}`}>
      <header>
        <button type="button" class="button skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <div class="brand">{brand}</div>
        <nav aria-label="Sections">
          {tabs.map(({ label, to, current, icon }) => (
            <a key={to} href={to} aria-current={current ? 'page' : undefined}>
              {icon && <Icon name={icon} />}
              {label}
            </a>
          ))}
        </nav>
        <div class="account">
          {account}
          <Button
            icon="theme"
            look="quiet"
            label="Switch between light and dark"
            onClick={toggleTheme}
          />
        </div>
      </header>
      <main ref={main} class="stack" tabIndex={-1}>
        <Contained key={place}>{children}</Contained>
      </main>
      <Toasts />
    </div>
  );
}
