import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Field } from '../lib/draft.ts';
import { Door } from '../ui/door.tsx';
import { Fields, Form, useDraft } from '../ui/form.tsx';
import { Alert } from '../ui/layout.tsx';

const FIELDS: Field[] = [{ name: 'token', label: 'Token', input: 'password', required: true }];

type Props = { complaint?: string; signIn: (token: string, lasting: boolean) => void };

export function SignIn({ complaint, signIn }: Props): VNode {
  const draft = useDraft({ token: '' });
  const [lasting, setLasting] = useState(false);
  useEffect(() => {
    document.title = 'Sign in · Postern';
    document.querySelector('input')?.focus();
  }, []);
  const submit = (): void => signIn(draft.values.token.trim().replace(/^bearer\s+/i, ''), lasting);
  return (
    <Door title="Sign in to Postern">
      {complaint && <Alert>{complaint}</Alert>}
      <Form fields={FIELDS} draft={draft} action="Sign in" onSubmit={submit}>
        <Fields of={FIELDS} draft={draft} />
        <label class="row">
          <input type="checkbox" checked={lasting} onChange={() => setLasting(!lasting)} />
          Stay signed in on this device
        </label>
      </Form>
      <p class="hint">
        The operator’s token is <code>POSTERN_TOKEN</code> if that was set. Otherwise it is in the
        file <code>token</code> in the data folder, whose path Postern prints when it starts.
      </p>
    </Door>
  );
}
