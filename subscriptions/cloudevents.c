#include "subscriptions/cloudevents.h"

#include "core/attributes.h"
#include "core/emit.h"
#include "core/json.h"
#include "core/text.h"
#include "subscriptions/headers.h"

#include <stdlib.h>
#include <string.h>

/* What a header may hold unescaped, besides what a URL may. */
#define HEADER_PUNCTUATION "!#$&'()*+,/:;<=>?@[\\]^`{|}"

static void set_unless_given(json_t *context, const char *name, json_t *value)
{
    json_auto_t *owned = value;
    if (owned && !json_object_get(context, name))
        json_object_set(context, name, owned);
}

static void make_up_context(json_t *context, const struct event *event)
{
    char id[ID_TEXT_SIZE], time[TIME_TEXT_SIZE];
    set_unless_given(context, "id", json_string(id_format(ID_EVENT, event->id, id)));
    set_unless_given(context, "source", json_sprintf("/tenants/%s", event->tenant));
    set_unless_given(context, "time", json_string(time_format(event->created_ms, time)));
    set_unless_given(context, "subject", json_string(event->key));
}

/* All but datacontenttype, which each mode has its own place for. */
static json_t *context_of(const struct event *event, int collapsed)
{
    json_t *context = json_pack("{ssss}", "specversion", "1.0", "type", event->type);
    json_auto_t *kept = event->attributes ? json_loads(event->attributes, 0, NULL) : NULL;
    const char *name;
    json_t *value;
    json_object_foreach(kept, name, value)
        if (attribute_name_is_standard(name) &&
            (json_is_string(value) || json_is_integer(value) || json_is_boolean(value)))
            set_unless_given(context, name, json_incref(value));

    /* One that came as a CloudEvent goes on as it came. */
    if (!json_object_get(context, "id") || !json_object_get(context, "source"))
        make_up_context(context, event);
    if (collapsed)
        json_object_set_new(context, "collapsed", json_integer(collapsed));
    return context;
}

static bool is_textual(const char *content_type)
{
    g_autofree char *type = media_type_of(content_type);
    return g_str_has_prefix(type, "text/") || g_str_has_suffix(type, "/xml") ||
           g_str_has_suffix(type, "+xml") || g_str_has_suffix(type, "/yaml") ||
           g_str_has_suffix(type, "/x-www-form-urlencoded") || strcasestr(content_type, "charset=");
}

static void write_data(const struct event *event, GString *out)
{
    struct span payload = event_payload(event);
    bool json = media_type_is_json(event->content_type);
    if (json && json_is_valid(payload)) {
        emit_raw(out, "data", payload.data, payload.size);
    } else if (!json && is_textual(event->content_type) && text_is_valid(payload)) {
        emit_bytes(out, "data", payload.data, payload.size);
    } else {
        g_autofree char *encoded = g_base64_encode((const guchar *)payload.data, payload.size);
        emit_text(out, "data_base64", encoded);
    }
}

void cloudevent_write(const struct event *event, int collapsed, GString *out)
{
    json_auto_t *context = context_of(event, collapsed);
    char *members = json_dumps(context, JSON_COMPACT | JSON_EMBED);
    g_string_append(g_string_append_c(out, '{'), members);
    free(members);
    if (event->payload_size || strcmp(event->content_type, "application/octet-stream") != 0)
        emit_text(out, "datacontenttype", event->content_type);
    if (event->payload_size)
        write_data(event, out);
    emit_close(out, '}');
}

void cloudevent_write_headers(const struct event *event, int collapsed, char *const *custom,
                              GString *out)
{
    json_auto_t *context = context_of(event, collapsed);
    const char *name;
    json_t *value;
    json_object_foreach(context, name, value) {
        g_autofree char *header = g_strconcat("ce-", name, NULL);
        if (headers_find(custom, header))
            continue;
        char scalar[32] = "";
        if (!json_is_string(value))
            json_dumpb(value, scalar, sizeof scalar - 1, JSON_ENCODE_ANY);
        const char *text = json_is_string(value) ? json_string_value(value) : scalar;
        /* A semicolon is how libcurl is told to send a header with no value. */
        g_string_append(g_string_append(out, header), *text ? ": " : ";");
        g_string_append_uri_escaped(out, text, HEADER_PUNCTUATION, FALSE);
        g_string_append_c(out, '\0');
    }
}
