import type { ComponentChildren, VNode } from 'preact';

export function Logo(): VNode {
  return <span class="logo" />;
}

/** The whole page, for a visitor who is not let in yet. */
export function Door({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <main class="door">
      <div class="card card-body">
        <Logo />
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}
