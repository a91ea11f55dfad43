// One dialog at a time, above whichever view opened it.
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import { documentOf, type Field, type Values, valuesOf } from '../lib/draft.ts';
import type { JsonText } from '../lib/json.ts';
import { useWatched, Watched } from '../lib/watched.ts';
import { Button, Copyable, type Look } from './button.tsx';
import { Fields, Form, useDraft } from './form.tsx';

type Opened = { title: string; content: VNode };

const opened = new Watched<Opened | null>(null);

export const openDialog = (title: string, content: VNode): void => opened.set({ title, content });
const close = (): void => opened.set(null);

export function Dialogs(): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const current = useWatched(opened);
  useLayoutEffect(() => {
    dialog.current?.close();
    if (current) dialog.current?.showModal();
  }, [current]);
  // What one visitor left open is not for the next to see.
  useEffect(() => close, []);
  return (
    <dialog
      ref={dialog}
      aria-labelledby="dialog-title"
      onClose={() => dialog.current?.open || close()}
    >
      {current && (
        <div class="stack" key={current.title}>
          <h2 id="dialog-title">{current.title}</h2>
          {current.content}
        </div>
      )}
    </dialog>
  );
}

type Question = {
  title: string;
  about?: ComponentChildren;
  fields?: Field[];
  /** The document to edit, if it is not a new one. */
  stored?: object;
  action: string;
  look?: Look;
  /** Throws to keep the dialog open. It may open another. */
  submit: (body: JsonText, values: Values) => Promise<unknown>;
};

function Asking({ about, fields = [], stored, action, look, submit }: Question): VNode {
  const initial = valuesOf(fields, stored);
  const draft = useDraft(initial);
  const onSubmit = async (): Promise<void> => {
    const asking = opened.value;
    await submit(documentOf(fields, draft.values, stored && initial), draft.values);
    if (opened.value === asking) close();
  };
  const cancel = <Button onClick={close}>Cancel</Button>;
  return (
    <Form {...{ fields, draft, action, look, cancel, onSubmit }}>
      {about && <p class="muted">{about}</p>}
      {fields.length > 0 && <Fields of={fields} draft={draft} />}
    </Form>
  );
}

export const ask = (question: Question): void =>
  openDialog(question.title, <Asking {...question} />);

export function Done({ children }: { children?: ComponentChildren }): VNode {
  return (
    <div class="row form-actions">
      {children}
      <Button onClick={close}>Done</Button>
    </div>
  );
}

/** Hands over a credential. */
export function reveal(
  title: string,
  about: string,
  what: string,
  text: string,
  more?: VNode,
): void {
  openDialog(
    title,
    <>
      <p class="muted">{about}</p>
      <Copyable text={text} what={what} />
      <Done>{more}</Done>
    </>,
  );
}
