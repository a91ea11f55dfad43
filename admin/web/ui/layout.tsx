// The parts that every view is laid out with.
import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Loaded } from '../lib/load.ts';
import { Icon, type IconName } from './icon.tsx';

type Children = { children?: ComponentChildren };
export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain';

type PageProps = Children & {
  title: string;
  badge?: ComponentChildren;
  about?: ComponentChildren;
  parent?: [label: string, href: string];
  actions?: ComponentChildren;
};

export function Page({ title, badge, about, parent, actions, children }: PageProps): VNode {
  useEffect(() => {
    document.title = `${title} · Postern`;
  }, [title]);
  return (
    <>
      <div class="page-head">
        <div class="page-title">
          {parent && (
            <a class="parent" href={parent[1]}>
              {parent[0]}
            </a>
          )}
          <div class="row">
            <h1>{title}</h1>
            {badge}
          </div>
          {about && <div class="muted">{about}</div>}
        </div>
        <div class="row">{actions}</div>
      </div>
      {children}
    </>
  );
}

type CardProps = Children & {
  title?: string;
  actions?: ComponentChildren;
  /** Its content reaches its edges. */
  flush?: boolean;
};

export function Card({ title, actions, flush, children }: CardProps): VNode {
  return (
    <section class="card">
      {title && (
        <div class="card-head">
          <h2>{title}</h2>
          <div class="row">{actions}</div>
        </div>
      )}
      {flush ? children : <div class="card-body">{children}</div>}
    </section>
  );
}

export function Empty(
  props: Children & { icon: IconName; title: string; action?: VNode | false },
): VNode {
  return (
    <div class="empty">
      <Icon name={props.icon} />
      <strong>{props.title}</strong>
      <p>{props.children}</p>
      {props.action}
    </div>
  );
}

export function Notice({ tone, children }: Children & { tone: Tone }): VNode {
  return (
    <div class={`notice ${tone}`}>
      <Icon name={tone === 'good' ? 'check' : tone === 'plain' ? 'audit' : 'warning'} />
      <div>{children}</div>
    </div>
  );
}

export function Alert({ children }: Children): VNode {
  return (
    <div role="alert">
      <Notice tone="bad">{children}</Notice>
    </div>
  );
}

/** Its content once the data has come, and whatever went wrong in fetching it. */
export function When<T>(props: {
  loaded: Loaded<T>;
  children: (data: T) => ComponentChildren;
}): VNode {
  const { data, problem } = props.loaded;
  return (
    <>
      {problem && (
        <Alert>
          {problem.message} {data !== undefined && 'What is shown may be out of date.'}
        </Alert>
      )}
      {data !== undefined
        ? props.children(data)
        : !problem && <div class="loading" role="progressbar" aria-label="Loading" />}
    </>
  );
}

/** Terms with their values. One with no value is left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): VNode {
  const given = Object.entries(of).filter(([, value]) => value);
  return (
    <dl class="facts">
      {given.map(([term, value]) => (
        <div key={term}>
          <dt>{term}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** Links among variants of one view, as `[label, href, whether it is the current one]`. */
export function Segments({ label, of }: { label: string; of: [string, string, boolean][] }): VNode {
  return (
    <nav class="segments" aria-label={label}>
      {of.map(([text, to, current]) => (
        <a key={text} href={to} aria-current={current || undefined}>
          {text}
        </a>
      ))}
    </nav>
  );
}
