/*
 * One piece of work on the store, begun and ended on the main thread. It is the first member of a
 * struct that holds its arguments, and is freed, with that struct, when it ends.
 */
#pragma once

#include "delivery/engine.h"

#define NO_SUCH_SUBSCRIPTION "There is no such subscription."

struct operation;

struct operation_kind {
    size_t size; /* of the struct that it heads */
    enum {
        ON_WRITER,
        ON_WRITER_BACKGROUND, /* gives way to publishing */
        ON_READER,
        ON_SEARCHER,
    } place;

    /* On the worker's thread. It works through the journal, and may fill in the answer. */
    void (*run)(struct operation *operation);

    /* The rest are optional. This one runs on the worker's thread, after a commit. */
    void (*after)(struct operation *operation);

    /* On the main thread, before the engine absorbs the journal and the caller gets the answer. */
    void (*done)(struct operation *operation, bool committed);

    /* Frees what the arguments point to. */
    void (*clear)(struct operation *operation);

    /* On the writer's thread, ahead of its batch: gives the store the hints of store.h. */
    void (*foresee)(struct operation *operation, struct store *store);
};

struct operation {
    struct job job;
    const struct operation_kind *kind;
    struct engine *engine; /* on a worker's thread, only its options and key may be read */
    const struct actor *actor;
    struct journal journal;
    int64_t commit_us; /* in the first of a transaction with changes, how long it took to commit */
    int64_t barrier; /* the commit that every node must have heard of before it is answered, or 0 */
    struct event *const *events; /* those it is to publish; borrowed */
    size_t event_count;
    struct answer answer;
    answer_handler *reply; /* may be NULL */
    void *caller;
};

/* Returns the struct, zeroed but for its head. If it answers a request, it has that one's actor. */
void *operation_new(struct engine *engine, const struct operation_kind *kind, answer_handler *reply,
                    void *caller);

/* On the writer's thread: the same for what other nodes have done. It is not submitted, nor run. */
void *operation_new_heard(struct engine *engine, const struct operation_kind *kind,
                          struct store *store);

/* For an operation whose answer reaches its request in some other way. */
void operation_act_for(struct operation *operation, const struct actor *actor);

void operation_submit(struct operation *operation);

/* Submits it if its arguments were `valid`; if not, ends it with the problem in its answer. */
void operation_submit_if(struct operation *operation, bool valid);

/* These set a 404 unless the actor can see such a thing. The caller drops the reference. */
struct event *operation_event(struct operation *operation, int64_t id, bool with_payload);
struct subscription *operation_subscription(struct operation *operation, int64_t id);

/* Whether its deliveries and attempts may be shown. A tenant sees those of its own, while they
 * exist. */
bool operation_sees_subscription(const struct operation *operation, int64_t id);
