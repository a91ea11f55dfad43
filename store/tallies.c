#include "store/tallies.h"

#include "store/store.h"

#include <string.h>

struct tallies {
    GHashTable *by_subscription; /* a set of struct tally, whose first member is the key */
    struct tally total;
};

struct tallies *tallies_new(void)
{
    struct tallies *tallies = g_new0(struct tallies, 1);
    tallies->by_subscription = g_hash_table_new_full(hash_id, g_int64_equal, g_free, NULL);
    return tallies;
}

void tallies_free(struct tallies *tallies)
{
    if (!tallies)
        return;
    g_hash_table_unref(tallies->by_subscription);
    g_free(tallies);
}

void tallies_clear(struct tallies *tallies)
{
    if (g_hash_table_size(tallies->by_subscription))
        g_hash_table_remove_all(tallies->by_subscription);
    tallies->total = (struct tally){0};
}

void tally_add(struct tally *sum, const struct tally *tally)
{
    sum->pending += tally->pending;
    sum->awaiting += tally->awaiting;
    sum->completed += tally->completed;
    sum->failed += tally->failed;
}

static void add(struct tallies *tallies, const struct tally *change)
{
    struct tally *tally = g_hash_table_lookup(tallies->by_subscription, &change->subscription);
    if (tally)
        tally_add(tally, change);
    else
        g_hash_table_add(tallies->by_subscription, g_memdup2(change, sizeof *change));
    tally_add(&tallies->total, change);
}

void tallies_move(struct tallies *tallies, int64_t subscription, enum state from, enum state to)
{
    if (from == to)
        return;
    int64_t by_state[STATE_UNMATCHED + 1] = {0};
    by_state[from] = -1;
    by_state[to] = 1;
    add(tallies, &(struct tally){subscription, by_state[STATE_PENDING], by_state[STATE_AWAITING],
                                 by_state[STATE_COMPLETED], by_state[STATE_FAILED]});
}

struct tally tallies_get(const struct tallies *tallies, int64_t subscription)
{
    const struct tally *tally = subscription
                                    ? g_hash_table_lookup(tallies->by_subscription, &subscription)
                                    : &tallies->total;
    return tally ? *tally : (struct tally){.subscription = subscription};
}

GArray *tallies_list(const struct tallies *tallies)
{
    GArray *list = g_array_sized_new(FALSE, FALSE, sizeof(struct tally),
                                     g_hash_table_size(tallies->by_subscription));
    GHashTableIter each;
    g_hash_table_iter_init(&each, tallies->by_subscription);
    for (void *item; g_hash_table_iter_next(&each, &item, NULL);) {
        const struct tally *tally = item;
        if (tally->pending || tally->awaiting || tally->completed || tally->failed)
            g_array_append_vals(list, tally, 1);
    }
    return list;
}

/* To or from little-endian, in which they are stored. */
static struct tally swap(struct tally tally)
{
    return (struct tally){GINT64_TO_LE(tally.subscription), GINT64_TO_LE(tally.pending),
                          GINT64_TO_LE(tally.awaiting), GINT64_TO_LE(tally.completed),
                          GINT64_TO_LE(tally.failed)};
}

GBytes *tallies_encode(const struct tallies *tallies)
{
    g_autoptr(GArray) list = tallies_list(tallies);
    size_t count = 0;
    struct tally *entries = g_array_steal(list, &count);
    for (size_t i = 0; i < count; i++)
        entries[i] = swap(entries[i]);
    return g_bytes_new_take(entries, count * sizeof *entries);
}

void tallies_add_encoded(struct tallies *tallies, struct span row)
{
    struct tally entry;
    for (size_t at = 0; at + sizeof entry <= row.size; at += sizeof entry) {
        memcpy(&entry, row.data + at, sizeof entry);
        entry = swap(entry);
        add(tallies, &entry);
    }
}

struct tally store_count_deliveries(struct store *store, int64_t subscription)
{
    return tallies_get(store_tallies(store), subscription);
}
