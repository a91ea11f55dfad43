#include "svix/translate.h"

#include "core/clock.h"
#include "core/emit.h"

#include <string.h>

/* The member, in any letter case, as tables of fields read it. NULL if absent. */
static json_t *translate_member(const json_t *document, const char *name)
{
    const char *key;
    json_t *value, *found = NULL;
    json_object_foreach((json_t *)document, key, value) {
        if (g_ascii_strcasecmp(key, name) == 0)
            found = value;
    }
    return found;
}

bool translate_covers(const struct translation *translation, const char *name)
{
    return translation->whole || translate_member(translation->from, name);
}

void translate_copy(const struct translation *translation, const char *name, const char *ours)
{
    json_t *value = translate_member(translation->from, name);
    if (translate_covers(translation, name))
        json_object_set(translation->to, ours, value ? value : json_null());
}

void translate_throttle(const struct translation *translation, struct throttle throttle,
                        const char *ours)
{
    char text[UNIT_TEXT_SIZE];
    struct rate limit = {throttle.rate ? throttle.rate : throttle.old_rate, SECOND_MS};
    if (translate_covers(translation, "throttleRate") || translate_covers(translation, "rateLimit"))
        json_object_set_new(translation->to, ours,
                            limit.count ? json_string(rate_format(limit, text)) : json_null());
}

void throttle_emit(GString *out, struct rate limit)
{
    int64_t rate = limit.count ? CLAMP(limit.count * SECOND_MS / limit.period_ms, 1, RATE_MAX) : 0;
    emit_nonzero(out, "throttleRate", rate);
    emit_nonzero(out, "rateLimit", rate);
}

bool translate_problem(struct problem *problem, const char *ours, const char *name)
{
    if (strcmp(problem->field, ours) != 0)
        return false;
    g_autoptr(GString) detail = g_string_new(problem->detail);
    if (g_str_has_prefix(detail->str, ours))
        g_string_replace(detail, ours, name, 1);
    g_strlcpy(problem->detail, detail->str, sizeof problem->detail);
    g_strlcpy(problem->field, name, sizeof problem->field);
    return false;
}

bool translate_place(struct problem *problem, const char *parent)
{
    g_autofree char *path = g_strconcat(parent, *problem->field ? "." : "", problem->field, NULL);
    g_strlcpy(problem->field, path, sizeof problem->field);
    return false;
}

static void any_clear(void *slot)
{
    json_decref(g_steal_pointer((json_t **)slot));
}

static bool any_parse(void *slot, const json_t *value, const char *name G_GNUC_UNUSED,
                      struct problem *problem G_GNUC_UNUSED)
{
    any_clear(slot);
    *(json_t **)slot = json_incref((json_t *)value);
    return true;
}

const struct field_custom any_json_field = {any_parse, .clear = any_clear, .shape = "any"};

static bool unsupported_parse(void *slot G_GNUC_UNUSED, const json_t *value, const char *name,
                              struct problem *problem)
{
    return (json_is_array(value) && json_array_size(value) == 0) ||
           problem_set(problem, 422, name, "%s is not supported by Postern; leave it out.", name);
}

static void unsupported_clear(void *slot G_GNUC_UNUSED)
{
}

const struct field_custom unsupported_field = {unsupported_parse, .clear = unsupported_clear,
                                               .shape = NULL};
