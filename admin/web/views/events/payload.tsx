import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { path, send } from '../../lib/api.ts';
import { size } from '../../lib/format.ts';
import { isJson } from '../../lib/json.ts';
import { type Loaded, useLoad } from '../../lib/load.ts';
import type { Event } from '../../lib/types.ts';
import { Button, Copy } from '../../ui/button.tsx';
import { Code } from '../../ui/code.tsx';
import { Card, When } from '../../ui/layout.tsx';

/** `text` is null unless the bytes are UTF-8. */
type Payload = { bytes: ArrayBuffer; text: string | null; contentType: string | null };

const HEX_BYTES = 512;

function textOf(bytes: ArrayBuffer): string | null {
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return null;
  }
}

export function usePayload(id: string | null): Loaded<Payload> {
  return useLoad(id, async (signal) => {
    const response = await send('GET', path`/events/${id ?? ''}/payload`, { signal });
    const bytes = await response.arrayBuffer();
    return { bytes, text: textOf(bytes), contentType: response.headers.get('content-type') };
  });
}

function hexOf(bytes: ArrayBuffer): string {
  const pairs = Array.from(new Uint8Array(bytes.slice(0, HEX_BYTES)), (byte) =>
    byte.toString(16).padStart(2, '0'),
  );
  return pairs.join(' ') + (bytes.byteLength > HEX_BYTES ? ' …' : '');
}

/** Never under the producer's content type, or opening it could run it as a page of ours. */
function download(name: string, bytes: ArrayBuffer): void {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(new Blob([bytes], { type: 'application/octet-stream' }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}

export function PayloadCard({ event }: { event: Event }): VNode {
  const loaded = usePayload(event.erased ? null : event.id);
  const [verbatim, setVerbatim] = useState(false);
  const { data } = loaded;
  const actions = data && (
    <>
      {data.text && isJson(data.text) && (
        <Button look="quiet" onClick={() => setVerbatim(!verbatim)}>
          {verbatim ? 'Indented' : 'Original'}
        </Button>
      )}
      {data.text && <Copy text={data.text} what="payload" />}
      <Button
        icon="download"
        look="quiet"
        label="Download the payload"
        onClick={() => download(event.id, data.bytes)}
      />
    </>
  );
  return (
    <Card title="Payload" actions={actions}>
      {event.erased ? (
        <p class="muted">It has been erased.</p>
      ) : (
        <When loaded={loaded}>
          {({ bytes, text, contentType }) => (
            <>
              {bytes.byteLength > 0 && <Code text={text ?? hexOf(bytes)} verbatim={verbatim} />}
              <p class="hint">
                {contentType} · {size(bytes.byteLength)}
                {text === null && ' · not text, so shown in hexadecimal'}
              </p>
            </>
          )}
        </When>
      )}
    </Card>
  );
}
