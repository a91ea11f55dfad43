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

struct term {
    enum term_kind kind;
    uint64_t hash;
};

/* The writer's side. */
void terms_load(struct store *store);
void terms_add(struct store *store, const struct event *event);
void terms_free(struct terms *terms);

/* Between transactions: writes a segment if there is enough for one. */
void terms_tend(struct store *store);

/* Drops the segments that touch this range of ids and have no event left. */
void terms_prune(struct store *store, int64_t first, int64_t last);

/* For the driver. */
size_t terms_find(struct store *store, enum term_kind kind, struct value wanted,
                  struct id_range range, int64_t *ids, size_t limit);
struct event *terms_find_keyed_event(struct store *store, const char *tenant,
                                     const char *idempotency_key, int64_t since_ms);
