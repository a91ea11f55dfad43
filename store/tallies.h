/*
 * How many deliveries each subscription has in each state, or a change to those numbers.
 *
 * A row for each subscription would dirty a page for each in a commit. So a store gathers the
 * changes of a transaction in one of these and appends it to a log; the counts are the log's sum.
 * One belongs to one thread.
 */
#pragma once

#include "core/delivery.h"

/* Cancelled deliveries are not counted. */
struct tally {
    int64_t subscription;
    int64_t pending;
    int64_t awaiting;
    int64_t completed;
    int64_t failed;
};

struct tallies;

struct tallies *tallies_new(void);
void tallies_free(struct tallies *tallies);
void tallies_clear(struct tallies *tallies);

/* Moves one delivery between states. STATE_ANY stands for not existing. */
void tallies_move(struct tallies *tallies, int64_t subscription, enum state from, enum state to);

/* All zero for an unknown subscription. Subscription 0 is the sum of all. */
struct tally tallies_get(const struct tallies *tallies, int64_t subscription);

/* Those that are not all zero, in no order, as an array of struct tally that the caller frees. */
GArray *tallies_list(const struct tallies *tallies);

/* A row of the log, which the caller frees; empty if there is nothing to record. */
GBytes *tallies_encode(const struct tallies *tallies);
void tallies_add_encoded(struct tallies *tallies, struct span row);

void tally_add(struct tally *sum, const struct tally *tally);

static inline int64_t tally_backlog(const struct tally *tally)
{
    return tally->pending + tally->awaiting;
}
