/*
 * Every change to events, deliveries and subscriptions is made here, on the writer's thread,
 * inside its transaction. The journal lists what changed, for the main thread to act on once the
 * transaction has committed.
 */
#pragma once

#include "delivery/lifecycle.h"
#include "subscriptions/registry.h"

/* Nodes tell each other these numbers. */
enum change_kind {
    CHANGE_DELIVERY,
    CHANGE_SUBSCRIPTION,
    CHANGE_SUBSCRIPTION_GONE,
    CHANGE_TASK,     /* one has been started */
    CHANGE_RESOURCE, /* of a kind that is followed */
    CHANGE_EVENT,    /* one has been published */
    CHANGE_FAILURE,  /* of an attempt of the delivery */
    CHANGE_ERASURE,  /* of a payload */
    CHANGE_SPENT,    /* the subscription has used up one delivery under a limit */
    CHANGE_NODES,    /* one has said something in its heartbeat that should not wait */
};

struct change {
    enum change_kind kind;
    struct delivery delivery;
    bool finished;       /* the delivery has just become final */
    struct event *event; /* with its payload, if the delivery is ready and that was at hand */
    struct subscription *subscription;
    struct resource *resource;
    struct failure *failure; /* see monitor/failures.h */
    int64_t id;              /* of the subscription that is gone or has spent, or of the task */
};

struct journal {
    struct store *store;
    struct registry *registry;
    int64_t now_ms;
    bool foreign;             /* another node made these changes */
    GArray *changes;          /* NULL until there is one */
    size_t published, routed; /* events, and the deliveries they started with */
    size_t loaded_bytes;      /* of payloads read for `changes` */
};

/* Something that happens to one delivery. */
struct happening {
    int64_t event;
    int64_t subscription;
    const struct delivery *known; /* the delivery as last seen, which saves a read; or NULL */
    struct input input;
    struct remarks remarks;
    struct attempt attempt; /* for a response */
};

/* Stores the event with a delivery for each subscription that wants it, or for these, by ascending
 * id. */
void journal_publish(struct journal *journal, struct event *event);
void journal_publish_to(struct journal *journal, struct event *event,
                        struct subscription *const *subscriptions, size_t count);

/* Takes a delivery through its lifecycle, and leaves the result in `after` if that is given. */
enum verdict journal_apply(struct journal *journal, const struct happening *happening,
                           struct delivery *after);

/* Sends the event to the subscription again, or for the first time. True if anything changed. */
bool journal_replay(struct journal *journal, const struct event *event,
                    const struct subscription *subscription, enum priority priority);

/* Cancels the event's unfinished deliveries, or only the one to `subscription`. */
void journal_cancel(struct journal *journal, const struct event *event, int64_t subscription,
                    const char *reason);

bool journal_save_subscription(struct journal *journal, struct subscription *subscription,
                               struct problem *problem);

void journal_note(struct journal *journal, struct change change);

/* Ends an operation's changes, with the notices that are about whole events. */
void journal_close(struct journal *journal);

/* Once they have committed: puts its changes of subscriptions in the registry. */
void journal_register(const struct journal *journal);

void journal_clear(struct journal *journal);
