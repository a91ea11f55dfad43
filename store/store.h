/*
 * The database. It remembers, and decides nothing: no rule of retrying, ordering or state is here.
 *
 * A store is one connection and belongs to one thread. Every operation runs between store_begin
 * and store_commit. Operations do not report failure one by one: after the first, the rest do
 * nothing and find nothing, and the commit fails. A failed sync ends the process, since what the
 * disk then holds is unknown.
 */
#pragma once

#include "core/answer.h"
#include "core/delivery.h"
#include "store/tallies.h"

struct store;

enum store_role { STORE_WRITER, STORE_READER };

/* Where the data is. It must outlive the store. */
struct store_place {
    const char *folder;
    const char *url;    /* of PostgreSQL, or NULL for SQLite in the folder; see cluster.h */
    const char *schema; /* there; it needs no escaping */
    const uint8_t *key; /* KEY_SIZE bytes that encrypt the resources, or NULL */
};

/* What is wrong with such a URL, or NULL. It never quotes it. */
const char *store_url_check(const char *url);

/*
 * A process has one writer, which creates or migrates the database and must be opened first.
 * Returns NULL with a problem.
 */
struct store *store_open(const struct store_place *place, enum store_role role,
                         struct problem *problem);
void store_close(struct store *store);

void store_begin(struct store *store);

bool store_has_failed(const struct store *store);

/* True once everything is on disk. Otherwise nothing is, unless a network hid the outcome. */
bool store_commit(struct store *store);

/* The writer's upkeep, between transactions. */
void store_tend(struct store *store);

/* Leaves no deleted bytes in any file. Between transactions; false if a reader is in the way. */
bool store_scrub(struct store *store);

struct store_usage {
    int64_t used_bytes;     /* holding data */
    int64_t reusable_bytes; /* in the file, but empty */
    int64_t log_bytes;
    int64_t free_bytes; /* of the file system */
    int64_t volume_bytes;
};

struct store_usage store_usage(struct store *store);

/* Gives up to so many empty bytes back to the file system. */
void store_shrink(struct store *store, int64_t bytes);

/*
 * Hints of what this transaction is about to read or change, so that a database across a network
 * can be asked for much at once. Whatever a queue or a search lists is foreseen without them.
 */
bool store_takes_hints(const struct store *store);
void store_foresee_event(struct store *store, int64_t id);
void store_foresee_history(struct store *store, int64_t event); /* it, and its deliveries */
void store_foresee_delivery(struct store *store, int64_t event, int64_t subscription);
void store_foresee_key(struct store *store, const char *tenant, const char *idempotency_key);

/* Events */

/* Gives the event its id. Its deliveries are added separately. */
void store_add_event(struct store *store, struct event *event);

/* These return a new reference, or NULL. Only the writer finds events by their keys. */
struct event *store_get_event(struct store *store, int64_t id, bool with_payload);
struct event *store_find_keyed_event(struct store *store, const char *tenant,
                                     const char *idempotency_key, int64_t since_ms);

void store_mark_cancelled(struct store *store, int64_t id);

/* Erases the payload, and the responses and results that may echo it. */
void store_erase_payload(struct store *store, int64_t id);

/* Deletes the events in a range of ids with all their history. They must be finished. */
void store_delete_events(struct store *store, int64_t first, int64_t last);

/* Zero or NULL leaves a condition out. */
struct search {
    char *tenant;
    char *type;
    char *key;
    int64_t subscription;
    enum state state; /* of the subscription's delivery if one is named, else of the event */
    int64_t since_ms; /* inclusive */
    int64_t until_ms; /* exclusive */
    bool oldest_first;
    /* If set, an event's state is made up of the deliveries to only the subscriptions that this
     * passes. */
    bool (*counts)(const void *context, int64_t subscription);
    const void *context;
};

/*
 * Lists ids past `cursor` (0 for the start), in order, leaving out none that meets the search.
 * Some may not meet it, or exist. Fewer than `limit` means there are no more.
 */
size_t store_find_candidates(struct store *store, const struct search *search, int64_t cursor,
                             int64_t *ids, size_t limit);

/* Lists the events from `first` on, with when each was made and finished. */
struct event_age {
    int64_t id;
    int64_t created_ms;
    int64_t finished_ms; /* NEVER while a delivery is unfinished, or it is pinned */
};
size_t store_read_ages(struct store *store, int64_t first, struct event_age *ages, size_t limit);

/* Deliveries */

/* What a visitor is shown is valid only during the call. */
typedef void delivery_visitor(void *context, const struct delivery *delivery,
                              const struct remarks *remarks);
typedef void attempt_visitor(void *context, const struct attempt *attempt);

bool store_get_delivery(struct store *store, int64_t event, int64_t subscription,
                        struct delivery *delivery);

/* Visits the event's deliveries, or with `subscription` only that one. */
void store_visit_deliveries(struct store *store, const struct event *event, int64_t subscription,
                            delivery_visitor *visit, void *context);

/*
 * Replaces `before` (NULL for a new delivery) with `after`, and moves its places in the queues.
 * Remarks that are NULL stay as they were; empty ones are cleared. If `before` is unfinished
 * and no longer the stored version, nothing is written and the result is false.
 */
bool store_put_delivery(struct store *store, const struct delivery *before,
                        const struct delivery *after, const struct remarks *remarks);

/* A response and a report on one attempt may come in either order; they are merged. */
void store_put_attempt(struct store *store, int64_t event, const struct attempt *attempt);

/* Erases the attempt's response, and its delivery's result if that came of the same attempt. */
void store_erase_response(struct store *store, int64_t event, const struct attempt *attempt);

/* The same for the responses to batches that the event was in, whichever member keeps them. */
void store_erase_shared_responses(struct store *store, int64_t event);

/* Visits, in the order they started, up to `limit` attempts that follow `after`. */
void store_visit_attempts(struct store *store, int64_t event, const struct attempt *after,
                          size_t limit, attempt_visitor *visit, void *context);

/* Reads the rows of one queue from `from` on, or from `from` back. */
size_t store_read_queue(struct store *store, int64_t subscription, struct place from,
                        bool backwards, struct place *places, size_t limit);

typedef void queue_head_visitor(void *context, int64_t subscription, struct place head);

/* Visits the first place of every queue that has one, and perhaps later places too. */
void store_visit_queue_heads(struct store *store, queue_head_visitor *visit, void *context);

/* The unfinished deliveries in the same batch as this one, oldest first. The caller frees it. */
GArray *store_read_batch(struct store *store, const struct delivery *member);

/* The members of a batch whose deliveries do not say so yet. */
struct manifest {
    int64_t batch;
    int64_t subscription;
    int64_t *events;
    size_t count;
};

void store_put_manifest(struct store *store, const struct manifest *manifest);
void store_delete_manifest(struct store *store, int64_t batch);

/* Replaces it with the one that follows its batch. The caller frees the events. */
bool store_next_manifest(struct store *store, struct manifest *manifest);

/* The counts of every subscription, in the store's keeping until its next call. */
const struct tallies *store_tallies(struct store *store);

/* One of those, or with 0 their sum. */
struct tally store_count_deliveries(struct store *store, int64_t subscription);

/*
 * For each of these ascending subscriptions, of which 0 is any, finds the oldest event with a
 * delivery that is unfinished and not scheduled, or 0.
 */
void store_find_oldest(struct store *store, const int64_t *subscriptions, size_t count,
                       int64_t *events);

/* The events with one key that a subscription has had within its collapse window. */
struct storm {
    int64_t subscription;
    int64_t key; /* a hash */
    int64_t ends_ms;
    int followers; /* events after the first */
    int64_t event; /* the latest */
};

/* Fills in the storm that has this subscription and key, if there is one. */
bool store_get_storm(struct store *store, struct storm *storm);
void store_put_storm(struct store *store, const struct storm *storm);

/* Keeps the event from being pruned. Returns the latest earlier one pinned under that key, or 0. */
int64_t store_pin(struct store *store, int64_t subscription, int64_t key, int64_t event);

/* Lets go of the event or, given 0, of some that the subscription has pinned. False if none. */
bool store_unpin(struct store *store, int64_t subscription, int64_t event);

/* Resources: small documents, which may hold secrets. These numbers are stored. */

enum resource_kind {
    RESOURCE_SETTINGS,
    RESOURCE_SUBSCRIPTION,
    RESOURCE_TENANT,
    RESOURCE_TASK,
    RESOURCE_SOURCE,
    RESOURCE_SCHEDULE,
    RESOURCE_TOKEN,
    RESOURCE_PORTAL_LINK,
    RESOURCE_EVENT_TYPE,
    RESOURCE_AUDIT,
    RESOURCE_REPLY,
    RESOURCE_LEDGER,
};

#define RESOURCE_KINDS_MAX 16

struct resource {
    enum resource_kind kind;
    int64_t id;
    const char *tenant;
    const char *name; /* unique for its kind and tenant, or NULL */
    struct span document;
};

/* A copy in one allocation, to be freed with g_free. */
struct resource *resource_copy(const struct resource *resource);

typedef void resource_visitor(void *context, const struct resource *resource);

/*
 * Shows `observe` each resource that is about to be put from now on, and each that is deleted, with
 * no document. It may read and put other resources.
 */
void store_observe_resources(struct store *store, resource_visitor *observe, void *context);

int64_t store_new_id(struct store *store);
void store_put_resource(struct store *store, const struct resource *resource);
void store_delete_resource(struct store *store, int64_t id);
void store_delete_resources(struct store *store, const int64_t *ids, size_t count);

/* Returns the id, or 0. A NULL tenant is any tenant. */
int64_t store_find_resource(struct store *store, enum resource_kind kind, const char *tenant,
                            const char *name);

/* Returns the document, which the caller frees, or NULL. */
GBytes *store_get_resource(struct store *store, enum resource_kind kind, int64_t id);

/* Visits, by id, up to `limit` resources past `after`, of one tenant or (NULL) of all. */
void store_visit_resources(struct store *store, enum resource_kind kind, const char *tenant,
                           int64_t after, size_t limit, resource_visitor *visit, void *context);

/* Lists ids below `before`, newest first, after skipping so many. A NULL tenant is any tenant. */
size_t store_list_resources(struct store *store, enum resource_kind kind, const char *tenant,
                            int64_t before, size_t skip, int64_t *ids, size_t limit);
