import type { ComponentChildren, VNode } from 'preact';
import type { Loaded } from '../lib/load.ts';
import { hrefWith, useRoute } from '../lib/route.ts';
import type { List } from '../lib/types.ts';
import { LinkButton } from './button.tsx';
import { Empty, When } from './layout.tsx';

export type Column<T> = {
  head: string;
  cell: (row: T) => ComponentChildren;
  /** Any of: "main" takes the spare width, "extra" is dropped on a phone, "end" aligns right. */
  class?: string;
};

type Props<T> = { columns: (Column<T> | false)[]; keyOf: (row: T) => string };

export function Table<T>({ columns, rows, keyOf }: Props<T> & { rows: T[] }): VNode {
  const shown = columns.filter((column) => column !== false);
  return (
    <table>
      <thead>
        <tr>
          {shown.map((column) => (
            <th key={column.head} scope="col" class={column.class}>
              {column.head}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)}>
            {shown.map((column) => (
              <td key={column.head} class={column.class}>
                {column.cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** A row's name and its second line. A click anywhere in the row follows the link. */
export function RowTitle(props: {
  to?: string;
  title: string;
  children?: ComponentChildren;
}): VNode {
  return (
    <>
      {props.to ? (
        <a class="row-title row-link" href={props.to}>
          {props.title}
        </a>
      ) : (
        <span class="row-title">{props.title}</span>
      )}
      {props.children && <span class="row-note">{props.children}</span>}
    </>
  );
}

/** Rows should not move from under the pointer or the keyboard. */
export const isTableInUse = (): boolean =>
  document.querySelector(
    matchMedia('(hover: hover)').matches ? 'tbody:hover, tbody:focus-within' : 'tbody:focus-within',
  ) !== null;

/** One page of a list, whose cursor is in the address. */
export function PagedTable<T>(props: Props<T> & { loaded: Loaded<List<T>>; empty: VNode }): VNode {
  const { cursor } = useRoute().query;
  const unfinished = (
    <Empty icon="search" title="Nothing so far">
      The search stopped before the end, to stay quick. The next page goes on from there.
    </Empty>
  );
  return (
    <When loaded={props.loaded}>
      {({ data, next }) => (
        <>
          {data.length ? <Table {...props} rows={data} /> : next ? unfinished : props.empty}
          {(cursor || next) && (
            <nav class="pager" aria-label="Pages">
              {cursor && <LinkButton to={hrefWith({})}>First page</LinkButton>}
              {next && <LinkButton to={hrefWith({ cursor: next })}>Next page</LinkButton>}
            </nav>
          )}
        </>
      )}
    </When>
  );
}
