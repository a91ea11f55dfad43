#include "subscriptions/payload/reading.h"

#include "core/json.h"
#include "core/text.h"

struct walk {
    struct json_tree *tree;
    const struct path_step *end;
    GPtrArray *values;
    bool spread;
};

void reading_clear(struct reading *reading)
{
    json_tree_clear(&reading->tree);
    g_clear_pointer(&reading->found, g_hash_table_unref);
    g_clear_pointer(&reading->scratch, g_ptr_array_unref);
}

struct json_node *reading_root(struct reading *reading)
{
    if (!reading->checked) {
        struct span text = span_trim(reading->payload);
        reading->root = json_is_valid(text) ? json_tree_root(&reading->tree, text) : NULL;
        reading->checked = true;
    }
    return reading->root;
}

/* An array directly inside another is not searched, so the path's length bounds the work. */
static void follow(struct walk *walk, struct json_node *node, const struct path_step *step)
{
    walk->tree->steps++;
    if (!node)
        return;
    if (step == walk->end) {
        g_ptr_array_add(walk->values, node);
    } else if (json_node_kind(node) != KIND_ARRAY) {
        follow(walk, json_tree_member(walk->tree, node, step->name), step + 1);
    } else if (step->index == NOT_AN_INDEX) {
        walk->spread = true;
        for (size_t i = 0, count = json_tree_open(walk->tree, node); i < count; i++)
            follow(walk, json_tree_member(walk->tree, &node->items[i], step->name), step + 1);
    } else if (step->index < json_tree_open(walk->tree, node)) {
        follow(walk, &node->items[step->index], step + 1);
    }
}

static guint hash_path(gconstpointer path)
{
    return ((const struct path *)path)->hash;
}

/* However they are spelled, or each spelling would keep its own list of the same values. */
static gboolean paths_equal(gconstpointer a, gconstpointer b)
{
    const struct path *first = a, *second = b;
    size_t same = 0;
    while (same < MIN(first->count, second->count) &&
           text_compare(first->steps[same].name, second->steps[same].name) == 0)
        same++;
    return same == first->count && same == second->count;
}

const struct found *reading_find(struct reading *reading, const struct path *path)
{
    if (!reading->found) {
        reading->found = g_hash_table_new_full(hash_path, paths_equal, NULL, g_free);
        reading->scratch = g_ptr_array_new();
    }
    struct found *found = g_hash_table_lookup(reading->found, path);
    if (found)
        return found;

    struct walk walk = {&reading->tree, path->steps + path->count, .values = reading->scratch};
    g_ptr_array_set_size(walk.values, 0);
    follow(&walk, reading_root(reading), path->steps);

    found = g_malloc(sizeof *found + walk.values->len * sizeof(void *));
    found->spread = walk.spread;
    found->count = walk.values->len;
    for (size_t i = 0; i < found->count; i++)
        found->values[i] = walk.values->pdata[i];
    g_hash_table_insert(reading->found, (void *)path, found);
    return found;
}
