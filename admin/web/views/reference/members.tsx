// Parameters and schemas, as lists of named things that unfold.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import {
  type Content,
  type Description,
  objectIn,
  resolve,
  type Schema,
  typeOf,
} from '../../lib/openapi.ts';

export type Member = { name: string; required: boolean; description?: string; schema: Schema };

/** The description's texts have no Markdown but `code` and paragraphs. */
export function Prose({ text = '' }: { text?: string }): VNode {
  const paragraphs = text.split('\n\n').filter(Boolean);
  return (
    <>
      {paragraphs.map((paragraph) => (
        <p key={paragraph} class="prose">
          {paragraph.split('`').map((piece, i) => (i % 2 ? <code key={i}>{piece}</code> : piece))}
        </p>
      ))}
    </>
  );
}

function membersOf({ properties = {}, required = [] }: Schema): Member[] {
  return Object.entries(properties).map(([name, schema]) => ({
    name,
    schema,
    required: required.includes(name),
    description: schema.description,
  }));
}

function notesOn({ description, schema }: Member, api: Description): string {
  const { minimum, maximum } = schema;
  return [
    description ?? resolve(schema, api).description,
    maximum !== undefined && `From \`${minimum}\` to \`${maximum}\`.`,
    'default' in schema && `The default is \`${schema.default}\`.`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** `shown` is for an answer, where it is the members that may be absent that are marked. */
type Props = { api: Description; shown?: boolean };

function Row({ member, api, shown }: Props & { member: Member }): VNode {
  const [open, setOpen] = useState(false);
  const inner = objectIn(member.schema, api);
  const mark = shown ? !member.required && 'may be absent' : member.required && 'required';
  return (
    <li>
      <div class="row">
        <code class="name">{member.name}</code>
        <code class="muted">{typeOf(member.schema, api)}</code>
        {mark && <span class={shown ? 'mark plain' : 'mark warn'}>{mark}</span>}
      </div>
      <Prose text={notesOn(member, api)} />
      {inner && (
        <details onToggle={(event) => setOpen(event.currentTarget.open)}>
          <summary class="row unfold">Members of {member.name}</summary>
          {open && <Members of={membersOf(inner)} api={api} shown={shown} />}
        </details>
      )}
    </li>
  );
}

export function Members({ of, ...props }: Props & { of: Member[] }): VNode {
  return (
    <ul class="members">
      {of.map((member) => (
        <Row key={member.name} member={member} {...props} />
      ))}
    </ul>
  );
}

/** A body in each of its content types. Those of one schema share its list of members. */
export function Bodies({ content = {}, ...props }: Props & { content?: Content }): VNode {
  const listed = new Set<Schema>();
  const bodies = Object.entries(content).map(([type, media]) => {
    const item = media['x-itemSchema'];
    const object = objectIn(item ?? media.schema, props.api);
    const isNew = object && !listed.has(object) && listed.add(object);
    return (
      <div key={type}>
        <p class="row">
          <code>{type}</code>
          <code class="muted">
            {item && 'each item: '}
            {typeOf(item ?? media.schema, props.api)}
          </code>
        </p>
        {isNew && <Members of={membersOf(object)} {...props} />}
      </div>
    );
  });
  return <>{bodies}</>;
}
