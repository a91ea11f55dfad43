/*
 * A request about the subscriptions of one tenant, or of the whole gateway. Their counts are in the
 * store and their conditions on the main thread, so it takes the conditions along to the searcher.
 */
#pragma once

#include "admin/call.h"
#include "delivery/monitor/monitor.h"

/* One subscription, or with subscription 0 the sum of several. */
struct standing {
    struct tally tally;
    enum condition condition;
    int64_t oldest_ms; /* since when its oldest unfinished delivery has been due, or 0 */
};

struct survey {
    struct call call; /* `search.tenant` is the tenant, or NULL */
    GArray *diagnoses;
    const struct tallies *tallies;

    /* What survey_sum_up finds */
    struct standing sum;
    int64_t subscriptions;
    int64_t by_condition[CONDITIONS];
    struct store_usage usage;
};

/* Reads the query and submits it. The kind's struct starts with a survey. */
void survey_start(struct request *request, struct engine *engine, const struct operation_kind *kind,
                  const struct field *fields);
void survey_clear(struct operation *operation);

/* The rest run on the searcher's thread. */

/* An operation's `run`. */
void survey_sum_up(struct operation *operation);

/* Any other `run` calls this before it asks for standings. */
void survey_prepare(struct survey *survey);

/* The tenant's subscriptions past `after`, ascending, as an array of ids that the caller frees. */
GArray *survey_ids(const struct survey *survey, int64_t after, size_t limit);

/* With no `oldest_ms` yet. */
struct standing survey_standing(const struct survey *survey, int64_t subscription);

/* Fills in `oldest_ms`. */
void standings_find_oldest(struct store *store, struct standing *standings, size_t count);

/* For any thread. */
int64_t standing_age_ms(const struct standing *standing);

/* Writes the counts and the age, without braces. */
void standing_emit(const struct standing *standing, GString *out);
