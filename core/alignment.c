#include "core/alignment.h"

#include <glib.h>
#include <stdbool.h>
#include <xxhash.h>

/* Long runs are matched first, so that a sequence of few distinct values does not slip. */
enum { LONG_RUN = 16 };

struct alignment {
    const uint64_t *from, *to;
    stretch_visitor *visit;
    void *context;
};

/* One sequence, as it is searched for a run that the other has too. */
struct side {
    const uint64_t *hashes;
    struct stretch *stretch;
    GHashTable *seen; /* from the hash of a run to one past its distance from the start */
    void *latest;     /* the hash of the run at the current distance, or NULL past the end */
};

static void side_advance(struct side *side, size_t distance, size_t run)
{
    size_t at = side->stretch->start + distance;
    side->latest = NULL;
    if (at + run > side->stretch->end)
        return;
    side->latest = GSIZE_TO_POINTER(XXH3_64bits(side->hashes + at, run * sizeof(uint64_t)) | 1);
    if (!g_hash_table_contains(side->seen, side->latest))
        g_hash_table_insert(side->seen, side->latest, GSIZE_TO_POINTER(distance + 1));
}

static bool sides_meet(struct side *side, struct side *other, size_t distance)
{
    size_t found = side->latest == other->latest
                       ? distance + 1
                       : GPOINTER_TO_SIZE(g_hash_table_lookup(other->seen, side->latest));
    if (!side->latest || !found)
        return false;
    side->stretch->end = side->stretch->start + distance;
    other->stretch->end = other->stretch->start + found - 1;
    return true;
}

/* Ends both stretches at the nearest run they share, if any. It costs only what it passes over. */
static void cut_at_shared_run(const struct alignment *alignment, struct stretch *from,
                              struct stretch *to, size_t run)
{
    g_autoptr(GHashTable) seen_from = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) seen_to = g_hash_table_new(NULL, NULL);
    struct side left = {alignment->from, from, .seen = seen_from};
    struct side right = {alignment->to, to, .seen = seen_to};
    for (size_t distance = 0; distance == 0 || left.latest || right.latest; distance++) {
        side_advance(&left, distance, run);
        side_advance(&right, distance, run);
        if (sides_meet(&left, &right, distance) || sides_meet(&right, &left, distance))
            return;
    }
}

static bool both_have_more(struct stretch from, struct stretch to)
{
    return from.start < from.end && to.start < to.end;
}

static void visit_equal_start(const struct alignment *alignment, struct stretch *from,
                              struct stretch *to)
{
    size_t from_start = from->start, to_start = to->start;
    for (; both_have_more(*from, *to) && alignment->from[from->start] == alignment->to[to->start];
         to->start++)
        from->start++;
    alignment->visit(alignment->context, (struct stretch){from_start, from->start},
                     (struct stretch){to_start, to->start});
}

static void align(const struct alignment *alignment, struct stretch from, struct stretch to,
                  size_t run)
{
    visit_equal_start(alignment, &from, &to);
    size_t from_end = from.end, to_end = to.end;
    for (; both_have_more(from, to) && alignment->from[from.end - 1] == alignment->to[to.end - 1];
         to.end--)
        from.end--;

    while (both_have_more(from, to)) {
        struct stretch from_gap = from, to_gap = to;
        cut_at_shared_run(alignment, &from_gap, &to_gap, run);
        /* Only two runs with one hash can meet where the values differ. */
        if (from_gap.end == from.start && to_gap.end == to.start)
            break;
        if (run > 1)
            align(alignment, from_gap, to_gap, 1);
        else
            alignment->visit(alignment->context, from_gap, to_gap);
        from.start = from_gap.end;
        to.start = to_gap.end;
        visit_equal_start(alignment, &from, &to);
    }
    alignment->visit(alignment->context, from, to);
    alignment->visit(alignment->context, (struct stretch){from.end, from_end},
                     (struct stretch){to.end, to_end});
}

void alignment_visit(const uint64_t *from, size_t from_count, const uint64_t *to, size_t to_count,
                     stretch_visitor *visit, void *context)
{
    align(&(struct alignment){from, to, visit, context}, (struct stretch){0, from_count},
          (struct stretch){0, to_count}, LONG_RUN);
}
