/* Turning a template's JSON into shapes, or saying where it is wrong. */
#include "core/json.h"
#include "core/text.h"
#include "subscriptions/template/template.h"

#include <string.h>

enum { TEMPLATE_BYTES_MAX = 32 * 1024, DEPTH_MAX = 32, PLACEHOLDERS_MAX = 256 };

static const char *find_opening(const char *at, const char *end)
{
    const char *opening = memmem(at, (size_t)(end - at), "{{", 2);
    return opening ? opening : end;
}

/* Reads the placeholder at `*at` into `piece`. Returns a complaint, with `*at` at the fault. */
static const char *add_placeholder(struct template *template, struct piece *piece, const char **at)
{
    if (template->placeholders->len == PLACEHOLDERS_MAX)
        return "is past the limit of 256 placeholders";
    const char *complaint = NULL;
    *at += 2;
    piece->placeholder = placeholder_parse(at, &complaint);
    if (piece->placeholder) {
        g_ptr_array_add(template->placeholders, piece->placeholder);
        template->tells_collapsed |= placeholder_tells_collapsed(piece->placeholder);
    }
    return complaint;
}

static bool compile_string(struct template *template, struct shape *shape, struct problem *problem)
{
    struct json_tree *tree = &template->script.tree;
    GString *decoded = g_string_new(NULL);
    json_append_text(decoded, shape->source);
    const char *end = decoded->str + decoded->len;
    const char *text = json_tree_keep(tree, g_string_free(decoded, FALSE));

    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(struct piece));
    for (const char *at = text, *opening = NULL; opening != end;) {
        opening = find_opening(at, end);
        struct piece piece = {.text = {at, (size_t)(opening - at)}};
        at = opening;
        const char *complaint = opening < end ? add_placeholder(template, &piece, &at) : NULL;
        if (complaint)
            return problem_set(problem, 422, shape->place, "%s, at character %ld, %s.",
                               shape->place, g_utf8_strlen(text, at - text) + 1, complaint);
        g_array_append_val(pieces, piece);
    }
    shape->pieces = json_tree_keep(tree, g_array_steal(pieces, &shape->count));
    return true;
}

static struct span label_of(struct json_tree *tree, struct span name)
{
    GString *label = g_string_new(NULL);
    json_append_string(label, name);
    size_t size = g_string_append_c(label, ':')->len;
    return (struct span){json_tree_keep(tree, g_string_free(label, FALSE)), size};
}

static bool compile_shape(struct template *template, struct shape *shape, struct json_node *node,
                          int depth, struct problem *problem)
{
    struct json_tree *tree = &template->script.tree;
    shape->kind = json_node_kind(node);
    shape->name = node->name;
    shape->source = node->source;
    if (shape->name.size && memmem(shape->name.data, shape->name.size, "{{", 2))
        return script_refuse(problem, shape->place,
                             "has a placeholder in its name; only values may have them");
    if (shape->name.data)
        shape->label = label_of(tree, shape->name);
    if (shape->kind == KIND_STRING)
        return compile_string(template, shape, problem);
    if (shape->kind >= KIND_ARRAY && depth == DEPTH_MAX)
        return script_refuse(problem, shape->place, "is nested more than %d deep", DEPTH_MAX);

    shape->count = json_tree_open(tree, node);
    shape->items = json_tree_keep(tree, g_new0(struct shape, shape->count));
    for (size_t i = 0; i < shape->count; i++) {
        shape->items[i].parent = shape;
        shape->items[i].place = script_place(&template->script, shape->place, node, i);
        if (!compile_shape(template, &shape->items[i], &node->items[i], depth + 1, problem))
            return false;
    }
    return true;
}

const struct shape *shape_member(const struct shape *object, const char *name)
{
    for (size_t i = 0; object && object->kind == KIND_OBJECT && i < object->count; i++)
        if (text_is(object->items[i].name, name))
            return &object->items[i];
    return NULL;
}

static void free_placeholder(gpointer placeholder)
{
    placeholder_free(placeholder);
}

static void template_clear(void *slot)
{
    struct template *template = g_steal_pointer((struct template **)slot);
    if (!template)
        return;
    g_ptr_array_unref(template->placeholders);
    script_clear(&template->script);
    g_free(template);
}

static bool template_parse(void *slot, const json_t *value, const char *name G_GNUC_UNUSED,
                           struct problem *problem)
{
    template_clear(slot);
    struct template *template = *(struct template **)slot = g_new0(struct template, 1);
    template->placeholders = g_ptr_array_new_with_free_func(free_placeholder);
    template->root.place = "template";
    return script_load(&template->script, value, "template", TEMPLATE_BYTES_MAX, problem) &&
           compile_shape(template, &template->root, template->script.root, 0, problem);
}

static void template_emit(GString *out, const char *name, const void *slot, enum audience audience)
{
    const struct template *template = *(struct template *const *)slot;
    script_emit(out, name, template ? &template->script : NULL, audience);
}

const struct field_custom template_field = {template_parse, template_emit, template_clear,
                                            .shape = "any"};
