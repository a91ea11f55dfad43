#include "core/fields.h"

#include "core/clock.h"
#include "core/emit.h"
#include "core/id.h"
#include "core/span.h"
#include "core/units.h"

#include <inttypes.h>
#include <string.h>

static const size_t slot_sizes[] = {
    [FIELD_TEXT] = sizeof(char *),
    [FIELD_INTEGER] = sizeof(int64_t),
    [FIELD_NUMBER] = sizeof(double),
    [FIELD_BOOL] = sizeof(bool),
    [FIELD_CHOICE] = sizeof(int),
    [FIELD_DURATION] = sizeof(int64_t),
    [FIELD_SIZE] = sizeof(int64_t),
    [FIELD_TIME] = sizeof(int64_t),
    [FIELD_RATE] = sizeof(struct rate),
    [FIELD_ID] = sizeof(int64_t),
    [FIELD_CUSTOM] = 0,
};

static void *slot_of(const struct field *field, const void *target)
{
    return (char *)target + field->offset;
}

static bool refuse(struct problem *problem, const char *name, const char *complaint)
{
    return problem_set(problem, 422, name, "%s %s.", name, complaint);
}

static bool parse_text(const struct field *field, char **slot, const char *text, const char *name,
                       struct problem *problem)
{
    if (!*text)
        return refuse(problem, name, "is empty; give a value or leave it out");
    if ((field->flags & FIELD_SECRET) && strcmp(text, MASK) == 0)
        return *slot || refuse(problem, name, "is the mask ***, with no earlier value to keep");
    if (strlen(text) > (size_t)field->max)
        return problem_set(problem, 422, name, "%s is longer than %" PRId64 " bytes.", name,
                           field->max);
    if (!g_utf8_validate(text, -1, NULL))
        return refuse(problem, name, "is not UTF-8");
    for (const char *at = text; *at; at++)
        if (g_ascii_iscntrl(*at) && !((field->flags & FIELD_LINES) && g_ascii_isspace(*at)))
            return refuse(problem, name, "has a line break or another control character");
    const char *complaint = field->check ? field->check(text) : NULL;
    if (complaint)
        return refuse(problem, name, complaint);
    g_free(*slot);
    *slot = g_strdup(text);
    return true;
}

static bool parse_choice(const char *const *choices, int *slot, const char *text, const char *name,
                         struct problem *problem)
{
    for (int i = 0; choices[i]; i++) {
        if (*choices[i] && g_ascii_strcasecmp(choices[i], text) == 0) {
            *slot = i;
            return true;
        }
    }
    /* An empty first choice stands for "not given". */
    g_autofree char *list = g_strjoinv(", ", (char **)choices + (g_strcmp0(choices[0], "") == 0));
    return problem_set(problem, 422, name, "%s must be one of: %s.", name, list);
}

static bool parse_bool(bool *slot, const char *text, const char *name, struct problem *problem)
{
    static const char *const choices[] = {"false", "true", NULL};
    int choice = 0;
    bool known = parse_choice(choices, &choice, text, name, problem);
    *slot = choice;
    return known;
}

static bool parse_number(const struct field *field, void *slot, const char *text, const char *name,
                         struct problem *problem)
{
    bool whole = field->type == FIELD_INTEGER;
    char *end = NULL;
    double number = g_ascii_strtod(text, &end);
    if (!*text || *end || !(number >= (double)field->min && number <= (double)field->max) ||
        (whole && number != (double)(int64_t)number))
        return problem_set(problem, 422, name, "%s must be a %s from %" PRId64 " to %" PRId64 ".",
                           name, whole ? "whole number" : "number", field->min, field->max);
    if (whole)
        *(int64_t *)slot = (int64_t)number;
    else
        *(double *)slot = number;
    return true;
}

static bool parse_quantity(const struct field *field, int64_t *slot, const char *text,
                           const char *name, struct problem *problem)
{
    bool timed = field->type == FIELD_DURATION;
    if (!(timed ? duration_parse : size_parse)(text, slot))
        return refuse(problem, name,
                      timed ? "must be a duration with a unit, such as 500ms, 5s, 2m, 1h or 3d"
                            : "must be a size, such as 512KiB, 200MB or 10GiB");
    if (*slot >= field->min && *slot <= field->max)
        return true;

    char low[UNIT_TEXT_SIZE], high[UNIT_TEXT_SIZE];
    const char *(*format)(int64_t, char[UNIT_TEXT_SIZE]) = timed ? duration_format : size_format;
    return problem_set(problem, 422, name, "%s must be from %s to %s.", name,
                       format(field->min, low), format(field->max, high));
}

static bool parse_scalar(const struct field *field, void *slot, const char *written,
                         const char *name, struct problem *problem)
{
    struct span trimmed = span_trim(span_of_text(written));
    g_autofree char *text = g_strndup(trimmed.data, trimmed.size);
    switch (field->type) {
    case FIELD_TEXT:
        return parse_text(field, slot, text, name, problem);
    case FIELD_INTEGER:
    case FIELD_NUMBER:
        return parse_number(field, slot, text, name, problem);
    case FIELD_BOOL:
        return parse_bool(slot, text, name, problem);
    case FIELD_CHOICE:
        return parse_choice(field->choices, slot, text, name, problem);
    case FIELD_DURATION:
    case FIELD_SIZE:
        return parse_quantity(field, slot, text, name, problem);
    case FIELD_TIME:
        return time_parse(text, slot) ||
               refuse(problem, name, "must be a time with an offset, like 2030-01-31T09:00:00Z");
    case FIELD_RATE:
        return rate_parse(text, slot) ||
               refuse(problem, name, "must be a rate, such as 10/s, 30/m or 5/10s");
    case FIELD_ID:
        *(int64_t *)slot = id_parse(field->prefix, text);
        return *(int64_t *)slot ||
               problem_set(problem, 422, name, "%s must be an id that starts with %s.", name,
                           field->prefix);
    default:
        return refuse(problem, name, "cannot be given as plain text");
    }
}

static void field_clear(const struct field *field, void *target)
{
    void *slot = slot_of(field, target);
    if (field->type == FIELD_OBJECT)
        fields_clear(field->members, target);
    else if (field->type == FIELD_CUSTOM)
        field->custom->clear(slot);
    else if (field->type == FIELD_TEXT)
        g_free(*(char **)slot);
    memset(slot, 0, slot_sizes[field->type]);
}

static void field_init(const struct field *field, void *target)
{
    if (field->type == FIELD_OBJECT)
        fields_init(field->members, target);
    if (!field->fallback)
        return;

    struct problem problem;
    void *slot = slot_of(field, target);
    json_auto_t *value = field->custom ? json_loads(field->fallback, 0, NULL) : NULL;
    bool valid = field->custom ? field->custom->parse(slot, value, field->name, &problem)
                               : parse_scalar(field, slot, field->fallback, field->name, &problem);
    g_assert(valid);
}

void fields_init(const struct field *fields, void *target)
{
    for (; fields->name; fields++)
        field_init(fields, target);
}

void fields_clear(const struct field *fields, void *target)
{
    for (; fields->name; fields++)
        field_clear(fields, target);
}

static const struct field *field_find(const struct field *fields, const char *key, const char *name,
                                      struct problem *problem)
{
    for (const struct field *field = fields; field->name; field++)
        if (g_ascii_strcasecmp(field->name, key) == 0)
            return field;

    g_autoptr(GString) known = g_string_new(NULL);
    for (const struct field *field = fields; field->name; field++)
        if (!(field->flags & FIELD_KEPT))
            g_string_append_printf(known, "%s%s", known->len ? ", " : "", field->name);
    problem_set(problem, 422, name, "%.64s is not known here; %s%s.", name,
                known->len ? "the choices are " : "leave it out", known->str);
    return NULL;
}

bool fields_set(const struct field *fields, void *target, const char *name, const char *text,
                struct problem *problem)
{
    const struct field *field = field_find(fields, name, name, problem);
    return field && parse_scalar(field, slot_of(field, target), text, field->name, problem);
}

static bool merge_object(const struct field *fields, void *target, const json_t *object,
                         const char *parent, enum audience audience, struct problem *problem);

static bool merge_value(const struct field *field, void *target, const json_t *value,
                        const char *name, enum audience audience, struct problem *problem)
{
    if (json_is_null(value)) {
        field_clear(field, target);
        field_init(field, target);
        return true;
    }
    if (field->type == FIELD_CUSTOM)
        return field->custom->parse(slot_of(field, target), value, name, problem);
    if (field->type == FIELD_OBJECT)
        return json_is_object(value)
                   ? merge_object(field->members, target, value, name, audience, problem)
                   : refuse(problem, name, "must be an object");
    if (json_is_string(value))
        return parse_scalar(field, slot_of(field, target), json_string_value(value), name, problem);
    if (field->type == FIELD_TEXT && !json_is_integer(value))
        return refuse(problem, name, "must be a string");

    char text[32] = "";
    json_dumpb(value, text, sizeof text - 1, JSON_ENCODE_ANY);
    return parse_scalar(field, slot_of(field, target), text, name, problem);
}

static bool merge_object(const struct field *fields, void *target, const json_t *object,
                         const char *parent, enum audience audience, struct problem *problem)
{
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)object, key, value) {
        g_autofree char *path = parent ? g_strconcat(parent, ".", key, NULL) : NULL;
        const char *name = path ? path : key;
        const struct field *field = field_find(fields, key, name, problem);
        if (!field)
            return false;
        if (audience == FOR_USER && (field->flags & FIELD_KEPT))
            continue;
        if (!merge_value(field, target, value, name, audience, problem))
            return false;
    }
    return true;
}

bool fields_merge(const struct field *fields, void *target, const json_t *object,
                  enum audience audience, struct problem *problem)
{
    return merge_object(fields, target, object, NULL, audience, problem);
}

static bool field_is_unset(const struct field *field, const void *target)
{
    static const char zeros[sizeof(struct rate)];
    return memcmp(slot_of(field, target), zeros, slot_sizes[field->type]) == 0;
}

bool fields_are_used(const struct field *fields, const void *source)
{
    while (fields->name && (fields->fallback || field_is_unset(fields, source)))
        fields++;
    return fields->name != NULL;
}

bool fields_require(const struct field *fields, const void *target, struct problem *problem)
{
    for (; fields->name; fields++)
        if ((fields->flags & FIELD_REQUIRED) && field_is_unset(fields, target))
            return problem_set(problem, 422, fields->name, "%s is required: %s.", fields->name,
                               fields->about);
    return true;
}

bool fields_parse(const struct field *fields, void *target, const json_t *object,
                  struct problem *problem)
{
    fields_init(fields, target);
    return fields_merge(fields, target, object, FOR_USER, problem) &&
           fields_require(fields, target, problem);
}

static void emit_scalar(const struct field *field, const void *slot, GString *out)
{
    const char *name = field->name;
    char text[UNIT_TEXT_SIZE];
    switch (field->type) {
    case FIELD_TEXT:
        emit_text(out, name, *(char *const *)slot);
        break;
    case FIELD_NUMBER:
        g_ascii_formatd(text, sizeof text, "%.15g", *(const double *)slot);
        emit_raw(out, name, text, strlen(text));
        break;
    case FIELD_BOOL:
        emit_bool(out, name, *(const bool *)slot);
        break;
    case FIELD_CHOICE:
        emit_text(out, name, field->choices[*(const int *)slot]);
        break;
    case FIELD_DURATION:
        emit_text(out, name, duration_format(*(const int64_t *)slot, text));
        break;
    case FIELD_TIME:
        emit_time(out, name, *(const int64_t *)slot);
        break;
    case FIELD_RATE:
        emit_text(out, name, rate_format(*(const struct rate *)slot, text));
        break;
    case FIELD_ID:
        emit_id(out, name, field->prefix, *(const int64_t *)slot);
        break;
    default:
        emit_integer(out, name, *(const int64_t *)slot);
    }
}

static bool shows_as_null(const struct field *field, const void *source)
{
    if (field->type == FIELD_OBJECT)
        return (field->flags & FIELD_OPTIONAL) && !fields_are_used(field->members, source);
    return field->type != FIELD_CUSTOM && !field->fallback && field_is_unset(field, source);
}

void fields_emit(const struct field *fields, const void *source, enum audience audience,
                 GString *out)
{
    for (const struct field *field = fields; field->name; field++) {
        if (audience == FOR_USER && (field->flags & FIELD_HIDDEN))
            continue;
        if (shows_as_null(field, source)) {
            emit_null(out, field->name);
        } else if (field->type == FIELD_OBJECT) {
            emit_open(out, field->name, '{');
            fields_emit(field->members, source, audience, out);
            emit_close(out, '}');
        } else if (field->type == FIELD_CUSTOM) {
            field->custom->emit(out, field->name, slot_of(field, source), audience);
        } else if (audience == FOR_USER && (field->flags & FIELD_SECRET)) {
            emit_text(out, field->name, MASK);
        } else {
            emit_scalar(field, slot_of(field, source), out);
        }
    }
}
