import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Icon, type IconName } from './icon.tsx';
import { toast } from './toast.tsx';

export type Look = 'primary' | 'danger' | 'quiet' | 'small' | '';

type Props = {
  icon?: IconName;
  look?: Look;
  /** Its name, if it has only an icon or its text needs context. */
  label?: string;
  children?: ComponentChildren;
};

/** Until a promise from `onClick` settles, it takes no further click. */
export function Button(props: Props & { onClick: () => unknown }): VNode {
  const [busy, setBusy] = useState(false);
  const click = async (): Promise<void> => {
    const work = busy ? null : props.onClick();
    if (!(work instanceof Promise)) return;
    setBusy(true);
    await work.finally(() => setBusy(false));
  };
  return (
    <button
      type="button"
      class={`button ${props.look ?? ''}`}
      aria-label={props.label}
      title={props.label}
      aria-disabled={busy}
      onClick={click}
    >
      {props.icon && <Icon name={props.icon} />}
      {props.children}
    </button>
  );
}

export function LinkButton({ icon, look, label, to, children }: Props & { to: string }): VNode {
  return (
    <a class={`button ${look ?? ''}`} href={to} aria-label={label} title={label}>
      {icon && <Icon name={icon} />}
      {children}
    </a>
  );
}

export function Copy({ text, what }: { text: string; what: string }): VNode {
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      toast(`Copied the ${what}.`);
    } catch {
      toast('The browser does not let this page copy. Select the text instead.', true);
    }
  };
  return <Button icon="copy" look="quiet" label={`Copy the ${what}`} onClick={copy} />;
}

/** Text that is there to be taken elsewhere. */
export function Copyable({ text, what }: { text: string; what: string }): VNode {
  return (
    <div class="copyable">
      <code>{text}</code>
      <Copy text={text} what={what} />
    </div>
  );
}
