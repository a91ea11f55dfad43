/*
 * The stored part of the index of events; see terms.h.
 *
 * A segment has a row for each bucket. So that a look-up need not read one for every segment, each
 * new segment also sums up a few buckets, in turn, over the segments since their last turn: a
 * directory says which of those segments have which hash.
 */
#pragma once

#include "store/sqlite/terms.h"

enum { BUCKETS_PER_KIND = 32, BUCKETS = TERM_KINDS * BUCKETS_PER_KIND };

/* A bucket is an array of these, little-endian, by ascending id: of an event, or of a segment. */
struct __attribute__((packed)) entry {
    uint32_t hash;
    int64_t id;
};

int bucket_of(struct term term);
struct span bucket_span(const GByteArray *bucket);

/* These three list the ids in the range that have the term, in order, and return how many. */
size_t bucket_find(struct span bucket, struct term term, struct id_range range, int64_t *ids,
                   size_t limit);
size_t postings_find_in(struct store *store, int64_t segment, struct term term,
                        struct id_range range, int64_t *ids, size_t limit);
size_t postings_find(struct store *store, struct term term, struct id_range range, int64_t *ids,
                     size_t limit);

/* A segment goes by its last event. Empty buckets may be NULL. */
void postings_write(struct store *store, int64_t segment, GByteArray *const buckets[BUCKETS]);
void postings_delete(struct store *store, int64_t segment);
