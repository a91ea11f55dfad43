/*
 * The running gateway, less its HTTP server. Everything reached from here belongs to the main
 * thread, which never blocks: the writer, the readers and the transport do the slow work.
 */
#pragma once

#include "core/actor.h"
#include "core/crypto.h"
#include "delivery/follow.h"
#include "delivery/journal.h"
#include "delivery/transport/transport.h"
#include "store/worker.h"

struct engine_options {
    struct store_place store;
    const char *url;         /* of this node */
    const char *public_url;  /* with no slash at its end */
    bool public_url_guessed; /* from the listening address, as the operator gave none */
    int64_t payload_max;
    int64_t retention_ms;
    int64_t max_disk_bytes; /* 0 for no limit */
    int64_t disable_after_ms;
    struct rate publish_limit; /* for each tenant that has none of its own */
    bool require_event_types;
    int slots; /* requests in flight at once, over all lanes */
    struct transport_options transport;
    /* Called if the engine has lost its place in a cluster. It has to be stopped, and another
     * started. */
    void (*on_fenced)(void *context);
    void *context;
    /* Tells whom an operation is for, from where its answer goes. */
    const struct actor *(*actor_behind)(answer_handler *reply, void *caller);
};

struct engine {
    struct loop *loop;
    struct engine_options options;
    uint8_t receipt_key[KEY_SIZE];
    bool stopping; /* nothing new is started */

    resource_follower *followers[RESOURCE_KINDS_MAX];
    struct cluster *cluster; /* NULL with SQLite */
    struct registry *registry;
    struct worker *writer;
    struct worker *reader;   /* for look-ups by id */
    struct worker *searcher; /* for whatever may take long */
    struct transport *transport;

    GHashTable *lanes;    /* by subscription id */
    GHashTable *watchers; /* by event id; see watch.h */
    GHashTable *origins;  /* sources and schedules, by id; see origins/origin.h */
    GHashTable *sources;  /* the same sources, by name */
    struct backlog_pool *pool;
    struct scheduler *scheduler;
    struct settler *settler;
    struct admission *admission;
    struct janitor *janitor;
    struct replanner *replanner;
    struct tasks *tasks;
    struct monitor *monitor;
    struct roster *roster;
    struct keyring *keyring;
    GHashTable *catalogue; /* see access/catalogue.h */

    struct timer log_wake; /* see watch.h */
    int64_t log_woken_ms;
};

/* Opens the store and resumes its work. What `options` points to must outlive the engine. */
struct engine *engine_start(struct loop *loop, const struct engine_options *options,
                            struct problem *problem);

/* Whether what it holds in memory may be acted on. Its argument is the engine. */
bool engine_is_current(void *context, struct problem *problem);

/* Acts on the changes of a committed journal. */
void engine_absorb(struct engine *engine, const struct journal *journal);

/* Stopping takes three steps, with the loop running between them. First: start nothing new. */
void engine_wind_down(struct engine *engine);
bool engine_is_sending(const struct engine *engine);

/* Second: give up the requests still in flight. They are sent again after the next start. */
void engine_stop_sending(struct engine *engine);
bool engine_is_idle(const struct engine *engine);

/* Third, once it is idle. */
void engine_free(struct engine *engine);

/* Appends the URL at which an attempt can be reported on, under `origin` unless that is NULL. */
void engine_completion_url(const struct engine *engine, const char *origin,
                           const struct delivery *delivery, int attempt, GString *out);
