/*
 * A YAML file as a tree that remembers its lines, with aliases and merge keys followed. Scalars
 * stay text: see scalar.h. It belongs to one thread.
 */
#pragma once

#include "core/span.h"
#include "core/units.h"

#include <stdbool.h>

enum { OUTLINE_BYTES_MAX = 16 * MIB, OUTLINE_DEPTH_MAX = 64, OUTLINE_MISTAKES_MAX = 100 };

/* The root is at depth 0, its sections at 1, and their entries at 2. */
enum { SECTION_DEPTH = 1, FIELD_DEPTH = 3 };

/* An alias makes one node the item of several others. */
struct node {
    enum { NODE_SCALAR, NODE_LIST, NODE_MAP } kind;
    int line;
    bool plain;         /* a scalar with no quotes, whose spelling decides its type */
    bool has_variables; /* in it or below it; set by outline_to_json */
    struct span text;
    GPtrArray *items; /* of a map, its keys and values in turn; NULL for a scalar */
    size_t weight;    /* roughly its bytes, with every alias written out */
    int height;
};

/* Whether nothing at all is written for it. */
bool node_is_blank(const struct node *node);

struct mistake {
    int line;
    char *text;
};

struct outline {
    struct node *root; /* NULL if there is a mistake */
    GPtrArray *nodes;
    GArray *mistakes;
};

struct outline *outline_read(struct span text);
void outline_free(struct outline *outline);

typedef struct outline outline_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(outline_t, outline_free)

/* Notes a mistake, and returns false. */
bool outline_blame(struct outline *outline, int line, const char *format, ...) G_GNUC_PRINTF(3, 4);

struct spot {
    const struct node *node;
    int line; /* of its key, if it has one */
    int depth;
};

/* Follows a path such as subscriptions[2].filter.a.b for as long as the file has it. */
struct spot outline_find(const struct outline *outline, const char *path);
