// A list's search fields, whose values live in the address.
import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { Field, Values } from '../lib/draft.ts';
import { href, refine, useRoute } from '../lib/route.ts';
import { LinkButton } from './button.tsx';
import { Control } from './form.tsx';
import { Icon } from './icon.tsx';

export const TENANT_FILTER: Field = { name: 'tenant', label: 'Tenant', placeholder: 'All' };

type Props = {
  fields: (Field | false)[];
  /** Takes the search in place of the address. */
  onSearch?: (values: Values) => void;
};

export function Filters({ fields, onSearch = refine }: Props): VNode {
  const { path, query } = useRoute();
  const shown = fields.filter((field) => field !== false);
  const [typed, setTyped] = useState<Values>({});
  useLayoutEffect(() => setTyped({}), [query]);

  const search = (values: Values): void =>
    onSearch(Object.fromEntries(Object.entries(values).map(([name, text]) => [name, text.trim()])));
  const submit = (event: Event): void => {
    event.preventDefault();
    search(typed);
  };
  return (
    <search>
      <form class="filters" onSubmit={submit}>
        {shown.map((field) => (
          <Control
            key={field.name}
            field={field}
            value={typed[field.name] ?? query[field.name] ?? ''}
            onValue={(text) =>
              (field.choices ? search : setTyped)({ ...typed, [field.name]: text })
            }
          />
        ))}
        <div class="row">
          <button type="submit" class="button">
            <Icon name="search" />
            Search
          </button>
          {shown.some(({ name }) => query[name]) && (
            <LinkButton look="quiet" to={href(path)}>
              Clear
            </LinkButton>
          )}
        </div>
      </form>
    </search>
  );
}
