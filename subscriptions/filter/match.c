/* Deciding whether a payload passes a filter. */
#include "core/decimal.h"
#include "core/text.h"
#include "subscriptions/filter/clause.h"

#include <stdlib.h>
#include <string.h>

enum { COMPARISON_STEPS = 2, BYTES_PER_STEP = 16 };

struct scalar scalar_of(struct json_tree *tree, struct json_node *node)
{
    return (struct scalar){json_node_kind(node), json_tree_text(tree, node)};
}

int compare_scalars(const void *a, const void *b)
{
    const struct scalar *left = a, *right = b;
    if (left->kind != right->kind)
        return (int)left->kind - (int)right->kind;
    return left->kind == KIND_NUMBER ? decimal_compare(left->text, right->text)
                                     : text_compare(left->text, right->text);
}

static bool is_in_order(enum test test, int order)
{
    if (order == 0)
        return test == TEST_AT_LEAST || test == TEST_AT_MOST;
    return (order > 0) == (test == TEST_ABOVE || test == TEST_AT_LEAST);
}

/* For the tests that deny equality, this says whether the value is equal. */
static bool value_fits(const struct clause *clause, struct scalar value, bool in_array)
{
    const struct scalar *operand = clause->operands;
    if (clause->test <= TEST_NOT_IN)
        return clause->count &&
               bsearch(&value, operand, clause->count, sizeof value, compare_scalars);
    if (value.kind != operand->kind)
        return false;

    struct span text = value.text, part = operand->text;
    if (clause->test == TEST_PREFIX)
        return text.size >= part.size && memcmp(text.data, part.data, part.size) == 0;
    if (clause->test != TEST_CONTAINS)
        return is_in_order(clause->test, compare_scalars(&value, operand));
    if (in_array)
        return compare_scalars(&value, operand) == 0;
    return value.kind == KIND_STRING && memmem(text.data, text.size, part.data, part.size);
}

static bool any_value_fits(const struct clause *clause, struct reading *reading)
{
    struct json_tree *tree = &reading->tree;
    const struct found *found = reading_find(reading, clause->path);
    for (size_t i = 0; i < found->count; i++) {
        struct json_node *value = found->values[i];
        bool array = json_node_kind(value) == KIND_ARRAY;
        size_t count = array ? json_tree_open(tree, value) : 1;
        for (size_t j = 0; j < count; j++) {
            struct scalar scalar = scalar_of(tree, array ? &value->items[j] : value);
            tree->steps += COMPARISON_STEPS + scalar.text.size / BYTES_PER_STEP;
            if (value_fits(clause, scalar, array))
                return true;
        }
    }
    return false;
}

static bool any_clause_is(bool outcome, const struct clause *clause, struct reading *reading)
{
    for (size_t i = 0; i < clause->count; i++)
        if (clause_holds(&clause->clauses[i], reading) == outcome)
            return true;
    return false;
}

bool clause_holds(const struct clause *clause, struct reading *reading)
{
    switch (clause->test) {
    case TEST_ALL:
        return !any_clause_is(false, clause, reading);
    case TEST_ANY:
        return any_clause_is(true, clause, reading);
    case TEST_NOT:
        return !clause_holds(clause->clauses, reading);
    case TEST_EXISTS:
        return (reading_find(reading, clause->path)->count > 0) == text_is(clause->source, "true");
    case TEST_UNEQUAL:
    case TEST_NOT_IN:
        return !any_value_fits(clause, reading);
    default:
        return any_value_fits(clause, reading);
    }
}

bool filter_passes(const struct filter *filter, struct reading *reading)
{
    return !filter || (reading_root(reading) && clause_holds(&filter->root, reading));
}
