/* Writing a template's body for one event. */
#include "core/json.h"
#include "core/units.h"
#include "subscriptions/template/template.h"

#define GROWTH_MAX ((size_t)(4 * MIB))

static bool has_room(const GString *text, size_t start, struct scope *scope)
{
    return text->len - start <= scope->reading.payload.size + GROWTH_MAX ||
           problem_set(scope->problem, 422, "template",
                       "The template makes a body more than 4 MiB larger than the payload.");
}

static bool write_plain_string(const struct shape *string, struct scope *scope, GString *out)
{
    const struct piece *pieces = string->pieces;
    if (string->count == 1) {
        g_string_append_len(out, string->source.data, (gssize)string->source.size);
        return true;
    }
    if (string->count == 2 && pieces[0].text.size + pieces[1].text.size == 0)
        return placeholder_write_json(pieces[0].placeholder, scope, out);

    g_autoptr(GString) text = g_string_sized_new(256);
    for (size_t i = 0; i < string->count; i++) {
        g_string_append_len(text, pieces[i].text.data, (gssize)pieces[i].text.size);
        if (pieces[i].placeholder && !(placeholder_write_text(pieces[i].placeholder, scope, text) &&
                                       has_room(text, 0, scope)))
            return false;
    }
    json_append_string(out, (struct span){text->str, text->len});
    return true;
}

/* The body began at byte `start` of `out`. */
static bool write_shape(const struct shape *shape, const struct dialect *dialect,
                        struct scope *scope, GString *out, size_t start)
{
    if (shape->kind == KIND_STRING)
        return dialect->write_string(shape, scope, out) && has_room(out, start, scope);
    if (shape->kind < KIND_ARRAY) {
        g_string_append_len(out, shape->source.data, (gssize)shape->source.size);
        return true;
    }
    g_string_append_c(out, shape->kind == KIND_ARRAY ? '[' : '{');
    for (size_t i = 0; i < shape->count; i++) {
        const struct shape *item = &shape->items[i];
        if (i > 0)
            g_string_append_c(out, ',');
        g_string_append_len(out, item->label.data, (gssize)item->label.size);
        if (!write_shape(item, dialect, scope, out, start))
            return false;
    }
    if (dialect->extend)
        dialect->extend(shape, scope, out);
    g_string_append_c(out, shape->kind == KIND_ARRAY ? ']' : '}');
    return true;
}

bool template_render(const struct template *template, const struct dialect *dialect,
                     struct scope *scope, GString *out)
{
    static const struct dialect plain = {.write_string = write_plain_string};
    return write_shape(&template->root, dialect ? dialect : &plain, scope, out, out->len);
}
