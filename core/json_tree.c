#include "core/json_tree.h"

#include "core/json.h"

#include <string.h>

void json_tree_clear(struct json_tree *tree)
{
    g_clear_pointer(&tree->blocks, g_ptr_array_unref);
}

void *json_tree_keep(struct json_tree *tree, void *block)
{
    if (!tree->blocks)
        tree->blocks = g_ptr_array_new_full(32, g_free);
    g_ptr_array_add(tree->blocks, block);
    return block;
}

static struct span keep_string(struct json_tree *tree, GString *string)
{
    size_t size = string->len;
    return (struct span){json_tree_keep(tree, g_string_free(string, FALSE)), size};
}

struct json_node *json_tree_root(struct json_tree *tree, struct span source)
{
    struct json_node *root = json_tree_keep(tree, g_new0(struct json_node, 1));
    root->source = source;
    return root;
}

struct json_node *json_tree_adopt(struct json_tree *tree, GString *source)
{
    return json_tree_root(tree, keep_string(tree, source));
}

enum json_kind json_node_kind(const struct json_node *node)
{
    switch (node->source.data[0]) {
    case '{':
        return KIND_OBJECT;
    case '[':
        return KIND_ARRAY;
    case '"':
        return KIND_STRING;
    case 'n':
        return KIND_NULL;
    case 't':
    case 'f':
        return KIND_BOOL;
    default:
        return KIND_NUMBER;
    }
}

static struct span text_of(struct json_tree *tree, struct span string)
{
    if (!memchr(string.data, '\\', string.size))
        return (struct span){string.data + 1, string.size - 2};
    GString *text = g_string_sized_new(string.size);
    json_append_text(text, string);
    return keep_string(tree, text);
}

struct span json_tree_text(struct json_tree *tree, struct json_node *node)
{
    if (json_node_kind(node) != KIND_STRING)
        return node->source;
    if (!node->text.data)
        node->text = text_of(tree, node->source);
    return node->text;
}

size_t json_tree_open(struct json_tree *tree, struct json_node *node)
{
    enum json_kind kind = json_node_kind(node);
    if (kind < KIND_ARRAY)
        return 0;
    if (node->items)
        return node->count;

    struct json_node *items = NULL;
    size_t count = 0, room = 0;
    for (struct span item = {0}; json_next_item(node->source, &item);) {
        struct json_node child = {0};
        if (kind == KIND_OBJECT) {
            child.name = text_of(tree, item);
            json_next_item(node->source, &item);
        }
        child.source = item;
        if (count == room)
            items = g_renew(struct json_node, items, room = 4 * room + 2);
        items[count++] = child;
    }
    node->items = count ? json_tree_keep(tree, items) : node; /* anything but NULL */
    return node->count = count;
}

struct json_node *json_tree_member(struct json_tree *tree, struct json_node *node, struct span name)
{
    if (json_node_kind(node) != KIND_OBJECT)
        return NULL;
    for (size_t i = json_tree_open(tree, node); i-- > 0;) {
        struct span other = node->items[i].name;
        tree->steps += 1 + name.size / 64;
        if (other.size == name.size && memcmp(other.data, name.data, name.size) == 0)
            return &node->items[i];
    }
    return NULL;
}
