#include "subscriptions/topics.h"

#include "core/crypto.h"
#include "core/event.h"

#include <string.h>

struct node {
    struct node *parent;
    const char *word;  /* which follows it in memory */
    struct node *one;  /* the child for "*" */
    struct node *many; /* the child for "#" */
    GSList *items;     /* of the patterns that end here */
    unsigned uses;     /* patterns that pass through or end here */
    unsigned words;    /* children for plain words */
    uint64_t step;     /* the last step of a match that reached it */
};

struct topics {
    GHashTable *nodes; /* every node, by parent and word */
    GPtrArray *reached, *next;
    uint64_t step;
};

static guint node_hash(gconstpointer key)
{
    const struct node *node = key;
    return hash_text(node->word) + 31 * g_direct_hash(node->parent);
}

static gboolean node_equal(gconstpointer a, gconstpointer b)
{
    const struct node *first = a, *second = b;
    return first->parent == second->parent && strcmp(first->word, second->word) == 0;
}

static void node_free(gpointer data)
{
    struct node *node = data;
    g_slist_free(node->items);
    g_free(node);
}

struct topics *topics_new(void)
{
    struct topics *topics = g_new0(struct topics, 1);
    topics->nodes = g_hash_table_new_full(node_hash, node_equal, node_free, NULL);
    topics->reached = g_ptr_array_new();
    topics->next = g_ptr_array_new();
    return topics;
}

void topics_free(struct topics *topics)
{
    g_hash_table_unref(topics->nodes);
    g_ptr_array_unref(topics->reached);
    g_ptr_array_unref(topics->next);
    g_free(topics);
}

static struct node *child_of(const struct topics *topics, struct node *parent, const char *word)
{
    return g_hash_table_lookup(topics->nodes, &(struct node){.parent = parent, .word = word});
}

/* Tells the parent that it has gained the node, or lost it. */
static void link_node(struct node *node, bool present)
{
    if (!node->parent)
        return;
    if (*node->word == '*')
        node->parent->one = present ? node : NULL;
    else if (*node->word == '#')
        node->parent->many = present ? node : NULL;
    else if (present)
        node->parent->words++;
    else
        node->parent->words--;
}

static struct node *descend(struct topics *topics, struct node *parent, const char *word)
{
    struct node *node = child_of(topics, parent, word);
    if (node)
        return node;
    size_t size = strlen(word) + 1;
    node = g_malloc(sizeof *node + size);
    *node = (struct node){.parent = parent, .word = memcpy(node + 1, word, size)};
    g_hash_table_add(topics->nodes, node);
    link_node(node, true);
    return node;
}

static struct node *end_of_pattern(struct topics *topics, const char *tenant, const char *pattern)
{
    g_auto(GStrv) words = g_strsplit(pattern, ".", -1);
    struct node *node = descend(topics, NULL, tenant);
    for (char **word = words; *word; word++)
        node = descend(topics, node, *word);

    return node;
}

void topics_add(struct topics *topics, const char *tenant, const char *pattern, void *item)
{
    struct node *node = end_of_pattern(topics, tenant, pattern);
    node->items = g_slist_prepend(node->items, item);
    for (; node; node = node->parent)
        node->uses++;
}

void topics_remove(struct topics *topics, const char *tenant, const char *pattern, void *item)
{
    struct node *node = end_of_pattern(topics, tenant, pattern);
    g_assert(g_slist_find(node->items, item));
    node->items = g_slist_remove(node->items, item);
    while (node) {
        struct node *parent = node->parent;
        if (--node->uses == 0) {
            link_node(node, false);
            g_hash_table_remove(topics->nodes, node);
        }
        node = parent;
    }
}

/* Each node is kept once for each step, which is what keeps "#.#.#" from multiplying. */
static void reach(struct topics *topics, struct node *node)
{
    for (; node && node->step != topics->step; node = node->many) {
        node->step = topics->step;
        g_ptr_array_add(topics->next, node);
    }
}

static void finish_step(struct topics *topics)
{
    GPtrArray *reached = topics->next;
    topics->next = topics->reached;
    topics->reached = reached;
    g_ptr_array_set_size(topics->next, 0);
}

size_t topics_match(struct topics *topics, const char *tenant, const char *type, GPtrArray *items)
{
    struct node *start = child_of(topics, NULL, tenant);
    if (!start)
        return 0;
    char copy[TYPE_MAX + 1];
    g_strlcpy(copy, type, sizeof copy);
    char *rest = copy;
    size_t visited = 0;
    if (g_str_has_prefix(type, OWN_TYPE_PREFIX))
        start = child_of(topics, start, strsep(&rest, "."));

    topics->step++;
    reach(topics, start);
    finish_step(topics);
    for (const char *word; topics->reached->len && (word = strsep(&rest, "."));) {
        topics->step++;
        visited += topics->reached->len;
        for (guint i = 0; i < topics->reached->len; i++) {
            struct node *node = g_ptr_array_index(topics->reached, i);
            reach(topics, node->words ? child_of(topics, node, word) : NULL);
            reach(topics, node->one);
            reach(topics, *node->word == '#' ? node : NULL);
        }
        finish_step(topics);
    }
    for (guint i = 0; i < topics->reached->len; i++) {
        const struct node *node = g_ptr_array_index(topics->reached, i);
        for (const GSList *link = node->items; link; link = link->next)
            g_ptr_array_add(items, link->data);
    }
    return visited;
}
