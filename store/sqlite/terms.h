/*
 * The index of events by tenant, type, key, subscription and idempotency key.
 *
 * A B-tree on any of these would dirty a page for each event in a commit. Instead the writer
 * gathers (hash, event) entries in memory, and appends them as a segment every few ten thousand
 * events. A segment's entries are spread over buckets by hash; postings.h has how they are found.
 * The entries of events past the last segment are rebuilt from the events table: by the writer on
 * starting, and by a reader as it searches. For idempotency keys, a Bloom filter for each segment
 * says which ones are worth reading. Hashes collide, so every hit is only a candidate.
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

struct id_range {
    int64_t low, high; /* inclusive */
    bool ascending;
};

/* Lists up to `limit` ids in the range that have the term, in order, and returns how many. */
size_t terms_find(struct store *store, struct term term, struct id_range range, int64_t *ids,
                  size_t limit);
