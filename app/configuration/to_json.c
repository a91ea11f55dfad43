#include "admin/configuration/section.h"
#include "app/configuration/convert.h"
#include "app/configuration/scalar.h"
#include "core/json.h"
#include "core/text.h"

#include <string.h>

struct position {
    const char *key; /* the nearest above */
    int depth;
    /*
     * The gateway reads its own fields from text, so "010" or "no" there needs no guess. Only in
     * the user's own JSON, such as a filter, does a scalar's spelling decide its type.
     */
    bool typed;
    const struct section *section;
};

static struct position position_of_member(struct position at, const char *key)
{
    g_autofree char *name = g_ascii_strdown(key, -1);
    at.key = key;
    if (++at.depth == SECTION_DEPTH)
        at.section = section_named(name);
    else if (at.depth == FIELD_DEPTH && at.section)
        at.typed = g_strv_contains(at.section->typed, name);
    at.typed |= strcmp(name, "split_on") == 0;
    return at;
}

static void write_text(struct outline *outline, struct node *node, GString *out)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct problem problem;
    int variables = 0;
    if (!scalar_expand(text, node->text, &variables, &problem))
        outline_blame(outline, node->line, "%s", problem.detail);
    node->has_variables = variables > 0;
    json_append_string(out, (struct span){text->str, text->len});
}

static void write_scalar(struct outline *outline, struct node *node, struct position at,
                         GString *out)
{
    enum scalar_kind kind = node->plain ? scalar_kind_of(node->text) : SCALAR_TEXT;
    const char *text = node->text.data;
    if (node_is_blank(node) && !(at.depth == SECTION_DEPTH && at.section))
        outline_blame(outline, node->line,
                      "%.64s lacks a value. If that starts with # or &, put it in quotes; if "
                      "there is to be none, write null.",
                      at.key);
    else if (kind == SCALAR_NULL)
        g_string_append(out, "null");
    else if (kind == SCALAR_TEXT || !at.typed)
        write_text(outline, node, out);
    else if (kind == SCALAR_BOOL)
        g_string_append(out, g_ascii_tolower(text[0]) == 't' ? "true" : "false");
    else if (kind == SCALAR_NUMBER)
        g_string_append(out, text);
    else
        outline_blame(outline, node->line, "%.64s is ambiguous. Put it in quotes, or write %s.",
                      text,
                      kind == SCALAR_MAYBE_BOOL ? "true or false" : "the number as JSON does");
}

static void write_node(struct outline *outline, struct node *node, struct position at, GString *out)
{
    if (node->kind == NODE_SCALAR) {
        write_scalar(outline, node, at, out);
        return;
    }
    bool map = node->kind == NODE_MAP;
    size_t start = g_string_append_c(out, map ? '{' : '[')->len;
    for (guint i = 0; i < node->items->len; i += 1 + map) {
        const struct node *key = map ? node->items->pdata[i] : NULL;
        /* These are only a home for anchors. */
        if (key && at.depth == 0 && g_str_has_prefix(key->text.data, "x-"))
            continue;
        if (out->len > start)
            g_string_append_c(out, ',');
        struct position inner = {at.key, at.depth + 1, at.typed, at.section};
        if (key) {
            inner = position_of_member(at, key->text.data);
            json_append_string(out, key->text);
            g_string_append_c(out, ':');
        }
        struct node *item = node->items->pdata[i + map];
        write_node(outline, item, inner, out);
        node->has_variables |= item->has_variables;
        if (out->len > OUTLINE_BYTES_MAX)
            break;
    }
    g_string_append_c(out, map ? '}' : ']');
}

bool outline_to_json(struct outline *outline, GString *out)
{
    if (!outline->root)
        return false;
    if (outline->root->kind != NODE_MAP)
        return outline_blame(outline, outline->root->line,
                             "The file must be a map, with keys such as subscriptions.");
    write_node(outline, outline->root, (struct position){.key = ""}, out);
    if (out->len > OUTLINE_BYTES_MAX)
        outline_blame(outline, 1, "With its variables filled in, the file is too large. Split it.");
    return outline->mistakes->len == 0;
}
