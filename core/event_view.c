#include "core/event_view.h"

#include "core/emit.h"
#include "core/json.h"
#include "core/json_compact.h"
#include "core/text.h"

#include <string.h>

void view_event_head(GString *out, const struct event *event)
{
    emit_id(out, "id", ID_EVENT, event->id);
    emit_text(out, "type", event->type);
    emit_text(out, "tenant", event->tenant);
    emit_text(out, "key", event->key);
    emit_time(out, "created_at", event->created_ms);
    if (event->test)
        emit_bool(out, "test", true);
    if (event->attributes)
        emit_raw(out, "attributes", event->attributes, strlen(event->attributes));
}

/* No SQLite's limit on nesting is below this. */
enum { SURE_DEPTH = 990 };

/* One that is nested to the very limit would take its envelope past it. */
static bool can_be_embedded(struct span payload)
{
    if (!json_is_valid(payload))
        return false;
    size_t brackets = 0;
    const char *end = payload.data + payload.size;
    for (const char *kind = "[{"; *kind && payload.size / 2 >= SURE_DEPTH; kind++)
        for (const char *at = payload.data;
             brackets < SURE_DEPTH && (at = memchr(at, *kind, (size_t)(end - at))); at++)
            brackets++;
    if (brackets < SURE_DEPTH)
        return true;
    g_autofree char *wrapped = g_strdup_printf("[%.*s]", (int)payload.size, payload.data);
    return json_is_valid(span_of_text(wrapped));
}

/* Writes all but a payload that is JSON, and returns whether it is. */
static bool view_unless_json(GString *out, const struct event *event)
{
    struct span payload = event_payload(event);
    emit_text(out, "content_type", event->content_type);
    if (event->erased) {
        emit_bool(out, "erased", true);
        emit_null(out, "payload");
    } else if (can_be_embedded(payload)) {
        return true;
    } else if (text_is_valid(payload)) {
        emit_text(out, "payload_encoding", "text");
        emit_bytes(out, "payload", payload.data, payload.size);
    } else {
        g_autofree char *encoded = g_base64_encode((const guchar *)payload.data, payload.size);
        emit_text(out, "payload_encoding", "base64");
        emit_text(out, "payload", encoded);
    }
    return false;
}

void view_payload(GString *out, const struct event *event)
{
    if (view_unless_json(out, event))
        emit_raw(out, "payload", event->payload, event->payload_size);
}

bool view_payload_on_one_line(GString *out, const struct event *event)
{
    struct span json = event_payload(event);
    if (!view_unless_json(out, event))
        return true;
    bool fits = span_trim(json).size == json.size && !memchr(json.data, '\n', json.size) &&
                !memchr(json.data, '\r', json.size);
    emit_raw(out, "payload", json.data, fits ? json.size : 0);
    if (!fits)
        json_append_compact(out, json);
    return fits;
}
