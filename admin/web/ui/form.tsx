// Forms drawn from tables of fields.
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useId, useRef, useState } from 'preact/hooks';
import { type Problem, problemOf } from '../lib/api.ts';
import { type Field, fieldAtFault, type Values } from '../lib/draft.ts';
import type { Look } from './button.tsx';
import { Alert } from './layout.tsx';

export type Draft = {
  values: Values;
  set: (name: string, text: string) => void;
  /** From the last submission, until the field that it names is edited. */
  problem?: Problem;
  setProblem: (problem?: Problem) => void;
};

export function useDraft(initial: Values): Draft {
  const [values, setValues] = useState(initial);
  const [problem, setProblem] = useState<Problem>();
  const set = (name: string, text: string): void => {
    setValues((before) => ({ ...before, [name]: text }));
    if (problem?.field?.startsWith(name)) setProblem(undefined);
  };
  return { values, set, problem, setProblem };
}

type ControlProps = {
  field: Field;
  value: string;
  onValue: (text: string) => void;
  error?: string;
};

/** A box grows with its text, up to a point. */
const rowsFor = (text: string, least: number): number =>
  Math.max(least, Math.min(text.split('\n').length, 20));

export function Control({ field, value, onValue, error }: ControlProps): VNode {
  const id = useId();
  const note = error ?? field.hint;
  const common = {
    id,
    value,
    name: field.name,
    required: field.required,
    'aria-invalid': error !== undefined,
    'aria-describedby': note ? `${id}-note` : undefined,
    onInput: (event: Event) => onValue((event.target as HTMLInputElement).value),
  };
  const typed = { ...common, placeholder: field.placeholder, spellcheck: false };
  return (
    <div class={field.half ? 'field half' : 'field'}>
      <label for={id}>{field.label}</label>
      {field.choices ? (
        <select {...common}>
          {field.choices.map((choice) => {
            const [name, label = name] = [choice].flat();
            return (
              <option key={name} value={name}>
                {label}
              </option>
            );
          })}
        </select>
      ) : field.lines ? (
        <textarea {...typed} rows={rowsFor(value, field.lines)} autocapitalize="off" />
      ) : (
        <input
          {...typed}
          type={(field.input ?? 'text') as 'text'}
          list={field.suggestions && `${id}-list`}
          autocapitalize="off"
          autocomplete={field.input === 'password' ? 'current-password' : 'off'}
        />
      )}
      {field.suggestions && (
        <datalist id={`${id}-list`}>
          {field.suggestions.map((text) => (
            <option key={text} value={text} />
          ))}
        </datalist>
      )}
      {note && (
        <p id={`${id}-note`} class={error ? 'hint error' : 'hint'}>
          {note}
        </p>
      )}
    </div>
  );
}

export function Fields({ of, draft }: { of: Field[]; draft: Draft }): VNode {
  const atFault = fieldAtFault(of, draft.problem);
  return (
    <div class="fields">
      {of.map((field) => (
        <Control
          key={field.name}
          field={field}
          value={draft.values[field.name]}
          onValue={(text) => draft.set(field.name, text)}
          error={field === atFault ? draft.problem?.message : undefined}
        />
      ))}
    </div>
  );
}

type FormProps = {
  /** All that it shows. A problem with any other is shown by the buttons. */
  fields: Field[];
  draft: Draft;
  action: string;
  look?: Look;
  cancel?: VNode;
  onSubmit: () => unknown;
  children?: ComponentChildren;
};

export function Form({
  fields,
  draft,
  action,
  look,
  cancel,
  onSubmit,
  children,
}: FormProps): VNode {
  const form = useRef<HTMLFormElement>(null);
  const [busy, setBusy] = useState(false);
  const { problem, setProblem } = draft;
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    setProblem(undefined);
    try {
      await onSubmit();
    } catch (error) {
      setProblem(problemOf(error));
    }
    setBusy(false);
  };
  useEffect(() => {
    const control = form.current?.querySelector<HTMLElement>('[aria-invalid=true]');
    control?.closest('details')?.setAttribute('open', '');
    control?.focus();
  }, [problem]);
  return (
    <form ref={form} class="stack" onSubmit={submit}>
      {children}
      {problem && !fieldAtFault(fields, problem) && <Alert>{problem.message}</Alert>}
      <div class="row form-actions">
        {cancel}
        <button type="submit" class={`button ${look ?? 'primary'}`} aria-disabled={busy}>
          {action}
        </button>
      </div>
    </form>
  );
}
