/*
 * One payload, as filters and templates read it. Nothing is looked at until something is asked,
 * and then it is validated once and each distinct path is followed once. It belongs to one thread.
 * The payload, and the paths asked for, must outlive its use.
 */
#pragma once

#include "core/json_tree.h"
#include "subscriptions/payload/path.h"

/* Set `payload` and leave the rest zero. */
struct reading {
    struct span payload;
    struct json_tree tree;
    bool checked;
    struct json_node *root;
    GHashTable *found; /* by path */
    GPtrArray *scratch;
};

/* The values at a path, in the payload's order. */
struct found {
    bool spread; /* the path went through every element of an array */
    size_t count;
    struct json_node *values[];
};

void reading_clear(struct reading *reading);

/* `g_auto(reading_t)` clears it at the end of the scope. */
typedef struct reading reading_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(reading_t, reading_clear)

/* NULL if the payload is not JSON. */
struct json_node *reading_root(struct reading *reading);

/* The reading owns the result. */
const struct found *reading_find(struct reading *reading, const struct path *path);
