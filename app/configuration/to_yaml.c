#include "app/configuration/convert.h"
#include "app/configuration/scalar.h"
#include "core/json.h"
#include "core/text.h"

#include <string.h>
#include <yaml.h>

static int append(void *out, unsigned char *bytes, size_t size)
{
    g_string_append_len(out, (const char *)bytes, (gssize)size);
    return 1;
}

static void emit(yaml_emitter_t *emitter, yaml_event_t *event)
{
    if (!yaml_emitter_emit(emitter, event))
        g_error("cannot write YAML: %s", emitter->problem);
}

/* libyaml takes a safer style than the one asked for if the text needs it. */
static void write_scalar(yaml_emitter_t *emitter, struct span text, yaml_scalar_style_t style)
{
    yaml_event_t event;
    yaml_scalar_event_initialize(&event, NULL, NULL, (yaml_char_t *)text.data, (int)text.size, 1, 1,
                                 style);
    emit(emitter, &event);
}

static void write_string(yaml_emitter_t *emitter, struct span json, bool key)
{
    g_autoptr(GString) read = g_string_new(NULL);
    g_autoptr(GString) escaped = g_string_new(NULL);
    json_append_text(read, json);
    struct span text = {read->str, read->len};
    if (!key) {
        scalar_escape(escaped, text);
        text = (struct span){escaped->str, escaped->len};
    }
    bool lookalike = scalar_kind_of(text) != SCALAR_TEXT || text_is(text, "<<");
    write_scalar(emitter, text,
                 lookalike                 ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                 : strchr(text.data, '\n') ? YAML_LITERAL_SCALAR_STYLE
                                           : YAML_PLAIN_SCALAR_STYLE);
}

static bool holds_only_scalars(struct span array)
{
    for (struct span item = {0}; json_next_item(array, &item);)
        if (item.data[0] == '{' || item.data[0] == '[')
            return false;
    return true;
}

static void write_value(yaml_emitter_t *emitter, struct span json, bool key)
{
    yaml_event_t event;
    bool map = json.data[0] == '{';
    if (json.data[0] == '"') {
        write_string(emitter, json, key);
        return;
    }
    if (!map && json.data[0] != '[') {
        write_scalar(emitter, json, YAML_PLAIN_SCALAR_STYLE);
        return;
    }
    if (map)
        yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_MAPPING_STYLE);
    else
        yaml_sequence_start_event_initialize(&event, NULL, NULL, 1,
                                             holds_only_scalars(json) ? YAML_FLOW_SEQUENCE_STYLE
                                                                      : YAML_BLOCK_SEQUENCE_STYLE);
    emit(emitter, &event);
    size_t count = 0;
    for (struct span item = {0}; json_next_item(json, &item);)
        write_value(emitter, item, map && count++ % 2 == 0);
    (map ? yaml_mapping_end_event_initialize : yaml_sequence_end_event_initialize)(&event);
    emit(emitter, &event);
}

void json_to_yaml(struct span json, GString *out)
{
    yaml_emitter_t emitter;
    yaml_event_t event;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, append, out);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);
    yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING);
    emit(&emitter, &event);
    yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1);
    emit(&emitter, &event);
    write_value(&emitter, span_trim(json), false);
    yaml_document_end_event_initialize(&event, 1);
    emit(&emitter, &event);
    yaml_emitter_flush(&emitter);
    yaml_emitter_delete(&emitter);
}
