/*
 * The index of events by tenant, type, key, subscription and idempotency key.
 *
 * A B-tree on any of these would dirty a page for each event in a commit. Instead the writer
 * gathers (hash, event) entries in memory, and appends them as a segment every few ten thousand
 * events. A segment's entries are spread over buckets by hash, so a look-up reads one row of each
 * segment. Events past the last segment are found in the events table, from which the writer also
 * rebuilds its entries on starting. For idempotency keys, a Bloom filter for each segment says
 * which ones are worth reading. Hashes collide, so every hit is only a candidate.
 */
#pragma once

#include "store/sqlite/database.h"

/* These numbers are stored. */
enum term_kind { TERM_TENANT, TERM_TYPE, TERM_KEY, TERM_ROUTE, TERM_IDEMPOTENCY, TERM_KINDS };

struct term {
    enum term_kind kind;
    uint64_t hash;
};

struct term term_of_text(const struct store *store, enum term_kind kind, const char *text);

/* Subscription 0 stands for the events that matched none. */
struct term term_of_route(const struct store *store, int64_t subscription);

/* The writer's side. */
void terms_load(struct store *store);
void terms_add(struct store *store, const struct event *event);
void terms_free(struct terms *terms);

/* Between transactions: writes a segment if there is enough for one. */
void terms_tend(struct store *store);

/* Drops the segments that touch this range of ids and have no event left. */
void terms_prune(struct store *store, int64_t first, int64_t last);

/* Events above this id are in no segment yet. */
int64_t terms_last_indexed(struct store *store);

/* Appends ids from `low` to `high` that have the term, in order, until `ids` has `limit`. */
size_t terms_find(struct store *store, struct term term, int64_t low, int64_t high, bool ascending,
                  int64_t *ids, size_t limit);
