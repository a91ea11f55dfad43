#include "core/event_view.h"

#include "core/emit.h"
#include "core/json.h"
#include "core/text.h"

void view_event_head(GString *out, const struct event *event)
{
    emit_id(out, "id", ID_EVENT, event->id);
    emit_text(out, "type", event->type);
    emit_text(out, "tenant", event->tenant);
    emit_text(out, "key", event->key);
    emit_time(out, "created_at", event->created_ms);
    if (event->test)
        emit_bool(out, "test", true);
}

void view_payload(GString *out, const struct event *event)
{
    struct span payload = event_payload(event);
    emit_text(out, "content_type", event->content_type);
    if (json_is_valid(payload)) {
        emit_raw(out, "payload", payload.data, payload.size);
    } else if (text_is_valid(payload)) {
        emit_text(out, "payload_encoding", "text");
        emit_bytes(out, "payload", payload.data, payload.size);
    } else {
        g_autofree char *encoded = g_base64_encode((const guchar *)payload.data, payload.size);
        emit_text(out, "payload_encoding", "base64");
        emit_text(out, "payload", encoded);
    }
}
