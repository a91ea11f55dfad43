// Someone else's text, shown as text. JSON is indented and coloured, and keeps its spelling.
import type { ComponentChild, VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { isJson, laidOut } from '../lib/json.ts';

const SHOWN_MAX = 60_000;

function piecesOf(text: string, verbatim?: boolean): { pieces: ComponentChild[]; cut: boolean } {
  if (verbatim || !isJson(text))
    return { pieces: [text.slice(0, SHOWN_MAX)], cut: text.length > SHOWN_MAX };
  const pieces: ComponentChild[] = [];
  let room = SHOWN_MAX;
  for (const token of laidOut(text)) {
    const shown = token.text.slice(0, room);
    pieces.push(token.kind === 'plain' ? shown : <span class={`json-${token.kind}`}>{shown}</span>);
    room -= token.text.length;
    if (room < 0) break;
  }
  return { pieces, cut: room < 0 };
}

export function Code({ text, verbatim }: { text: string; verbatim?: boolean }): VNode {
  return useMemo(() => {
    const { pieces, cut } = piecesOf(text, verbatim);
    return (
      <>
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so keys must reach it */}
        <pre class="code" tabIndex={0}>
          {pieces}
        </pre>
        {cut && <p class="hint">Only the beginning is shown.</p>}
      </>
    );
  }, [text, verbatim]);
}
