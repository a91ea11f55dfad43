/* The inside of a filter, for the files of this folder. */
#pragma once

#include "subscriptions/filter/filter.h"
#include "subscriptions/payload/script.h"

enum test {
    TEST_ALL,
    TEST_ANY,
    TEST_NOT,
    /* The rest look at the values at a path. */
    TEST_EQUAL,
    TEST_UNEQUAL,
    TEST_IN,
    TEST_NOT_IN,
    TEST_ABOVE,
    TEST_AT_LEAST,
    TEST_BELOW,
    TEST_AT_MOST,
    TEST_PREFIX,
    TEST_CONTAINS,
    TEST_EXISTS,
};

struct scalar {
    enum json_kind kind;
    struct span text; /* as json_tree_text gives it */
};

struct clause {
    enum test test;
    const char *place;
    struct span source;      /* of its operand */
    const struct path *path; /* NULL above the level of fields */
    size_t count;            /* of whichever of these it has */
    struct clause *clauses;
    struct scalar *operands; /* sorted */
};

struct filter {
    struct script script; /* its tree owns the clauses and operands */
    GPtrArray *paths;
    struct clause root;
};

struct scalar scalar_of(struct json_tree *tree, struct json_node *node);

/* Orders two scalars by kind and then by value, for qsort and bsearch. */
int compare_scalars(const void *a, const void *b);

bool clause_holds(const struct clause *clause, struct reading *reading);
