/* The input is two JSON texts: a line, and the rest. jansson is the reference. */
#include "core/json.h"
#include "core/emit.h"
#include "core/json_compact.h"
#include "core/json_tree.h"
#include "core/patch.h"
#include "core/units.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

/* NULL for what jansson will not read: half a pair, a huge number, a NUL in a name. */
static json_t *load(struct span text)
{
    return json_loadb(text.data, text.size,
                      JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
}

/* Builds the value from our own reading of it. */
static json_t *rebuild(struct json_tree *tree, struct json_node *node)
{
    enum json_kind kind = json_node_kind(node);
    if (kind == KIND_STRING) {
        struct span text = json_tree_text(tree, node);
        return json_stringn(text.size ? text.data : "", text.size);
    }
    if (kind != KIND_ARRAY && kind != KIND_OBJECT)
        return load(node->source);
    json_t *container = kind == KIND_ARRAY ? json_array() : json_object();
    size_t count = json_tree_open(tree, node);
    for (size_t i = 0; i < count; i++) {
        struct json_node *item = &node->items[i];
        if (kind == KIND_ARRAY)
            json_array_append_new(container, rebuild(tree, item));
        else
            json_object_setn_new(container, item->name.data, item->name.size, rebuild(tree, item));
    }
    return container;
}

static void check_reading(struct span text, const json_t *expected)
{
    struct json_tree tree = {0};
    json_auto_t *rebuilt = rebuild(&tree, json_tree_root(&tree, span_trim(text)));
    json_tree_clear(&tree);

    g_autoptr(GString) compact = g_string_new(NULL);
    json_append_compact(compact, text);
    assert_json(span_of_string(compact));
    g_assert_null(strchr(compact->str, '\n'));
    if (!expected)
        return;
    json_auto_t *compacted = load(span_of_string(compact));
    g_assert_true(json_equal(rebuilt, expected));
    g_assert_true(json_equal(compacted, expected));
    g_assert_cmpint(json_member(text, "a").data != NULL, ==,
                    json_object_get(expected, "a") != NULL);
}

static void edit(json_t *parent, const char *name, const char *verb, json_t *value)
{
    bool adding = strcmp(verb, "add") == 0;
    if (json_is_object(parent)) {
        g_assert_cmpint(json_object_get(parent, name) == NULL, ==, adding);
        g_assert_false(value ? json_object_set(parent, name, value)
                             : json_object_del(parent, name));
        return;
    }
    size_t index = strcmp(name, "-") == 0 ? json_array_size(parent) : strtoul(name, NULL, 10);
    g_assert_false(adding  ? json_array_insert(parent, index, value)
                   : value ? json_array_set(parent, index, value)
                           : json_array_remove(parent, index));
}

/* The document is the member "" of `holder`, so that it has a parent too. */
static void apply(json_t *holder, const json_t *operation)
{
    const char *path = json_string_value(json_object_get(operation, "path"));
    g_auto(GStrv) steps = *path ? g_strsplit(path, "/", 0) : g_strdupv((char *[]){"", NULL});
    json_t *parent = holder;
    for (char **step = steps; *step; step++) {
        g_autoptr(GString) name = g_string_new(*step);
        g_string_replace(name, "~1", "/", 0);
        g_string_replace(name, "~0", "~", 0);
        if (!step[1])
            edit(parent, name->str, json_string_value(json_object_get(operation, "op")),
                 json_object_get(operation, "value"));
        else if (json_is_object(parent))
            parent = json_object_get(parent, name->str);
        else
            parent = json_array_get(parent, strtoul(name->str, NULL, 10));
    }
}

static void check_patch(struct span from, struct span to, json_t *start, const json_t *goal)
{
    g_autoptr(GString) patch = g_string_new(NULL);
    g_assert_true(patch_append(patch, to, to));
    g_assert_cmpstr(patch->str, ==, "[]");
    g_assert_true(patch_append(g_string_truncate(patch, 0), from, to));
    assert_json(span_of_string(patch));
    g_assert_cmpuint(patch->len, <=, 2 * to.size + 4 * KIB);

    json_auto_t *operations = start && goal ? load(span_of_string(patch)) : NULL;
    if (!operations)
        return;
    json_auto_t *holder = json_pack("{sO}", "", start);
    for (size_t i = 0; i < json_array_size(operations); i++)
        apply(holder, json_array_get(operations, i));
    g_assert_true(json_equal(json_object_get(holder, ""), goal));
}

void fuzz_json(struct span input)
{
    g_autoptr(GString) quoted = g_string_new(NULL);
    emit_bytes(quoted, NULL, input.data, input.size);
    assert_json(span_of_string(quoted));

    struct span from = take_line(&input), to = input;
    if (!json_is_valid(from))
        return;
    json_auto_t *start = load(from);
    check_reading(from, start);
    if (!json_is_valid(to))
        return;
    json_auto_t *goal = load(to);
    check_reading(to, goal);
    check_patch(from, to, start, goal);
}
