/* Turning a filter's JSON into clauses, or saying where it is wrong. */
#include "subscriptions/filter/clause.h"

#include <stdlib.h>
#include <string.h>

enum { FILTER_BYTES_MAX = 16 * 1024, DEPTH_MAX = 16, TESTS_MAX = 128, CHOICES_MAX = 1000 };

#define ORDERED (1U << KIND_NUMBER | 1U << KIND_STRING)
#define SCALAR (ORDERED | 1U << KIND_NULL | 1U << KIND_BOOL)
#define A_SCALAR "a string, a number, true, false or null"
#define A_CHOICE "an array of up to 1000 strings, numbers, booleans or nulls"

static const struct {
    const char *name;
    unsigned kinds; /* of its operand, or of each in its list */
    const char *needs;
} operators[] = {
    [TEST_ALL] = {"$and", .kinds = 0},
    [TEST_ANY] = {"$or", .kinds = 0},
    [TEST_NOT] = {"$not", .kinds = 0},
    [TEST_EQUAL] = {"$eq", SCALAR, A_SCALAR},
    [TEST_UNEQUAL] = {"$ne", SCALAR, A_SCALAR},
    [TEST_IN] = {"$in", SCALAR, A_CHOICE},
    [TEST_NOT_IN] = {"$nin", SCALAR, A_CHOICE},
    [TEST_ABOVE] = {"$gt", ORDERED, "a number or a string"},
    [TEST_AT_LEAST] = {"$gte", ORDERED, "a number or a string"},
    [TEST_BELOW] = {"$lt", ORDERED, "a number or a string"},
    [TEST_AT_MOST] = {"$lte", ORDERED, "a number or a string"},
    [TEST_PREFIX] = {"$prefix", 1U << KIND_STRING, "a string"},
    [TEST_CONTAINS] = {"$contains", SCALAR, A_SCALAR},
    [TEST_EXISTS] = {"$exists", 1U << KIND_BOOL, "true or false"},
};

struct compiler {
    struct filter *filter;
    struct json_tree *tree;
    struct problem *problem;
    int depth;
    int tests;
};

/* Each of these is given a clause that has its place and its path, and fills in the rest. */
typedef bool compile_step(struct compiler *compiler, struct clause *clause, struct json_node *node);
static compile_step compile_condition;

static bool compile_operands(struct compiler *compiler, struct clause *clause,
                             struct json_node *node)
{
    if (!clause->path)
        return script_refuse(compiler->problem, clause->place,
                             "needs a field to look at, as in {\"amount\": {\"$gte\": 100}}");
    if (++compiler->tests > TESTS_MAX)
        return script_refuse(compiler->problem, clause->place,
                             "is past the limit of %d comparisons; use $in for many values",
                             TESTS_MAX);

    bool listed = clause->test == TEST_IN || clause->test == TEST_NOT_IN;
    clause->count = listed ? json_tree_open(compiler->tree, node) : 1;
    bool valid = !listed || (json_node_kind(node) == KIND_ARRAY && clause->count <= CHOICES_MAX);
    clause->operands = json_tree_keep(compiler->tree, g_new(struct scalar, clause->count + 1));
    for (size_t i = 0; valid && i < clause->count; i++) {
        clause->operands[i] = scalar_of(compiler->tree, listed ? &node->items[i] : node);
        valid = operators[clause->test].kinds & 1U << clause->operands[i].kind;
    }
    if (!valid)
        return script_refuse(compiler->problem, clause->place, "must be %s",
                             operators[clause->test].needs);
    qsort(clause->operands, clause->count, sizeof(struct scalar), compare_scalars);
    return true;
}

static bool compile_items(struct compiler *compiler, struct clause *clause, struct json_node *node,
                          compile_step *compile_item)
{
    if (++compiler->depth > DEPTH_MAX)
        return script_refuse(compiler->problem, clause->place, "is nested more than %d deep",
                             DEPTH_MAX);
    clause->count = json_tree_open(compiler->tree, node);
    clause->clauses = json_tree_keep(compiler->tree, g_new0(struct clause, clause->count));
    for (size_t i = 0; i < clause->count; i++) {
        struct clause *item = &clause->clauses[i];
        item->place = script_place(&compiler->filter->script, clause->place, node, i);
        item->source = node->items[i].source;
        item->path = clause->path;
        if (!compile_item(compiler, item, &node->items[i]))
            return false;
    }
    compiler->depth--;

    /* Most objects have one member, and each level costs a cache miss on every event. */
    if (clause->count == 1)
        *clause = clause->clauses[0];
    return true;
}

static bool find_operator(struct span name, enum test *test)
{
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++) {
        *test = (enum test)i;
        if (strlen(operators[i].name) == name.size &&
            g_ascii_strncasecmp(operators[i].name, name.data, name.size) == 0)
            return true;
    }
    return false;
}

static bool compile_operator(struct compiler *compiler, struct clause *clause,
                             struct json_node *node)
{
    if (!find_operator(span_trim(node->name), &clause->test))
        return script_refuse(compiler->problem, clause->place,
                             "is not an operator; the choices are $eq, $ne, $gt, $gte, $lt, $lte, "
                             "$in, $nin, $exists, $prefix, $contains, $and, $or and $not");
    if (clause->test > TEST_NOT)
        return compile_operands(compiler, clause, node);
    if (clause->test == TEST_NOT) {
        clause->clauses = json_tree_keep(compiler->tree, g_memdup2(clause, sizeof *clause));
        clause->count = 1;
        return compile_condition(compiler, clause->clauses, node);
    }
    if (json_node_kind(node) != KIND_ARRAY || json_tree_open(compiler->tree, node) == 0)
        return script_refuse(compiler->problem, clause->place,
                             "must be an array of one or more conditions");
    return compile_items(compiler, clause, node, compile_condition);
}

static bool compile_member(struct compiler *compiler, struct clause *clause, struct json_node *node)
{
    struct span name = span_trim(node->name);
    if (name.size && name.data[0] == '$')
        return compile_operator(compiler, clause, node);
    if (clause->path)
        return script_refuse(compiler->problem, clause->place,
                             "is not an operator; to look inside a field, join the names with a "
                             "dot, as in {\"issue.state\": \"open\"}");

    const char *complaint = NULL;
    struct path *path = path_parse(node->name, &complaint);
    if (!path)
        return script_refuse(compiler->problem, clause->place, "%s", complaint);
    g_ptr_array_add(compiler->filter->paths, path);
    clause->path = path;
    return compile_condition(compiler, clause, node);
}

/* An object whose members must all hold or, for a field, a value that it must equal. */
static bool compile_condition(struct compiler *compiler, struct clause *clause,
                              struct json_node *node)
{
    enum json_kind kind = json_node_kind(node);
    clause->test = kind == KIND_OBJECT ? TEST_ALL : TEST_EQUAL;
    if (kind == KIND_OBJECT && clause->path && json_tree_open(compiler->tree, node) == 0)
        return script_refuse(compiler->problem, clause->place,
                             "is empty; give a value, or an operator such as $exists");
    if (kind == KIND_OBJECT)
        return compile_items(compiler, clause, node, compile_member);
    if (!clause->path)
        return script_refuse(compiler->problem, clause->place,
                             "must be an object, such as {\"action\": \"opened\"}");
    if (kind == KIND_ARRAY)
        return script_refuse(compiler->problem, clause->place,
                             "is an array; for any of several values, write {\"$in\": [...]}");
    return compile_operands(compiler, clause, node);
}

static void free_path(gpointer path)
{
    path_free(path);
}

static void filter_clear(void *slot)
{
    struct filter *filter = g_steal_pointer((struct filter **)slot);
    if (!filter)
        return;
    g_ptr_array_unref(filter->paths);
    script_clear(&filter->script);
    g_free(filter);
}

static bool filter_parse(void *slot, const json_t *value, const char *name G_GNUC_UNUSED,
                         struct problem *problem)
{
    filter_clear(slot);
    struct filter *filter = *(struct filter **)slot = g_new0(struct filter, 1);
    filter->paths = g_ptr_array_new_with_free_func(free_path);
    filter->root.place = "filter";
    struct compiler compiler = {filter, &filter->script.tree, .problem = problem};
    return script_load(&filter->script, value, filter->root.place, FILTER_BYTES_MAX, problem) &&
           compile_condition(&compiler, &filter->root, filter->script.root);
}

static void filter_emit(GString *out, const char *name, const void *slot, enum audience audience)
{
    const struct filter *filter = *(struct filter *const *)slot;
    script_emit(out, name, filter ? &filter->script : NULL, audience);
}

const struct field_custom filter_field = {filter_parse, filter_emit, filter_clear,
                                          .shape = "object?"};
