/*
 * An index into valid JSON text, built only as far as it is read. Values stay spans of the text,
 * which must outlive the tree. Reading changes a tree, so it belongs to one thread.
 */
#pragma once

#include "core/span.h"

#include <stdbool.h>

enum json_kind {
    KIND_NULL,
    KIND_BOOL,
    KIND_NUMBER,
    KIND_STRING,
    KIND_ARRAY,
    KIND_OBJECT,
};

struct json_node {
    struct span name;   /* of a member, with its escapes read */
    struct span source; /* the value as written */
    union {
        struct span text; /* see json_tree_text */
        struct {
            struct json_node *items; /* see json_tree_open */
            size_t count;
        };
    };
};

/* Owns the nodes that are read through it. A zeroed one is ready for use. */
struct json_tree {
    GPtrArray *blocks;
    size_t steps; /* of work done in reading it, to which its readers may add their own */
};

void json_tree_clear(struct json_tree *tree);

/* Has the tree free `block` with g_free when it is cleared. Returns it. */
void *json_tree_keep(struct json_tree *tree, void *block);

/* A root for `source`, which has no space around it. */
struct json_node *json_tree_root(struct json_tree *tree, struct span source);

/* The same for text that the tree takes over. */
struct json_node *json_tree_adopt(struct json_tree *tree, GString *source);

/* Fills in `items` and returns how many there are: 0 for anything but an array or object. */
size_t json_tree_open(struct json_tree *tree, struct json_node *node);

/* NULL unless it is an object with that member. Of two with one name, the last counts. */
struct json_node *json_tree_member(struct json_tree *tree, struct json_node *node,
                                   struct span name);

/* A string with its escapes read, or any other value as written. */
struct span json_tree_text(struct json_tree *tree, struct json_node *node);

enum json_kind json_node_kind(const struct json_node *node);
