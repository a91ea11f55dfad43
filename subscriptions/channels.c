#include "subscriptions/channels.h"

#include "core/emit.h"
#include "core/json.h"
#include "core/text.h"

#include <string.h>

/* What is wrong with a channel or tag, or NULL. */
static const char *label_check(const char *text)
{
    size_t length = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.:+/#@");
    return length && length <= LABEL_MAX && !text[length]
               ? NULL
               : "must be 1 to 128 letters, digits and _ - . : + / # @";
}

static void labels_clear(void *slot)
{
    g_strfreev(g_steal_pointer((char ***)slot));
}

static bool labels_parse(void *slot, const json_t *array, const char *name, struct problem *problem)
{
    size_t count = json_array_size(array);
    if (count == 0 || count > LABELS_MAX)
        return problem_set(problem, 422, name, "%s must be an array of 1 to %d names, or null.",
                           name, LABELS_MAX);
    labels_clear(slot);
    char **labels = *(char ***)slot = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        const char *text = json_string_value(json_array_get(array, i));
        labels[i] = g_strstrip(g_strdup(text ? text : ""));
        if (label_check(labels[i]))
            return problem_set(problem, 422, name, "%s[%zu] %s.", name, i, label_check(labels[i]));
    }
    return true;
}

static void labels_emit(GString *out, const char *name, const void *slot,
                        enum audience audience G_GNUC_UNUSED)
{
    emit_texts(out, name, *(char **const *)slot);
}

const struct field_custom labels_field = {labels_parse, labels_emit, labels_clear,
                                          .shape = "string[]?"};

struct span event_labels(const struct event *event, const char *name)
{
    struct span none = {0};
    struct span found =
        event->attributes ? json_member(span_of_text(event->attributes), name) : none;
    return found.data && found.data[0] == '[' ? found : none;
}

/* A label has nothing that JSON would escape. */
static bool lists(struct span array, const char *label)
{
    for (struct span item = {0}; array.data && json_next_element(array, &item);)
        if (item.data[0] == '"' && text_is((struct span){item.data + 1, item.size - 2}, label))
            return true;
    return false;
}

bool event_has_label(const struct event *event, const char *name, const char *label)
{
    return lists(event_labels(event, name), label);
}

bool channels_admit(char *const *channels, const struct event *event)
{
    if (!channels)
        return true;
    struct span named = event_labels(event, "channels");
    while (*channels && !lists(named, *channels))
        channels++;
    return *channels != NULL;
}
