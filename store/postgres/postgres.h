/* The PostgreSQL side of a store, as its own files see it. */
#pragma once

#include "store/postgres/forms.h"

/* What a commit leaves for the next, whichever node makes that. */
struct commit {
    int64_t position;
    int64_t node;
    int64_t last_id;
    int64_t last_event;
    int64_t used_bytes;
};

struct postgres {
    struct store store;
    struct session session;
    int64_t reconnect_ms; /* no sooner than this, by the steady clock */
    unsigned cursors;     /* counts them, for their names */
    GArray *gathered;     /* see writes.c */
    struct recall *recall;

    /* The writer's */
    bool wrote;
    int64_t node; /* 0 until it has joined */
    bool has_peers;
    const char *fence;
    struct commit last;
    int64_t pruned_position;
    GString *incoming, *outgoing;
};

static inline struct postgres *postgres_of(struct store *store)
{
    return (struct postgres *)store;
}

/* rows.c */

/* Waits for all that is queued, and fails the transaction unless that succeeded. */
bool postgres_wait(struct postgres *postgres);

/* Queues one statement of the shared kind, behind the writes that have been gathered. */
void postgres_send(struct postgres *postgres, const char *sql, const struct value *values,
                   PGresult **result);

struct rows *postgres_query(struct store *store, enum manner manner, const char *sql,
                            const struct value *values);
bool postgres_next(struct rows *rows);
int64_t postgres_integer(struct rows *rows, int column);
struct span postgres_bytes(struct rows *rows, int column);
const char *postgres_text(struct rows *rows, int column);
void postgres_release(struct rows *rows);

/* writes.c */

int postgres_write(struct store *store, enum manner manner, const char *sql,
                   const struct value *values);

GArray *writes_new(void);

/* Each empties what has been gathered: by queuing it, or by dropping it. */
void writes_send(struct postgres *postgres);
void writes_drop(struct postgres *postgres);

/* recall.c */

struct recall *recall_new(void);
void recall_free(struct recall *recall);

/* A query's rows, within a result that lasts until recall_release. */
struct recalled {
    const PGresult *result;
    int first, count;
};

struct recalled recall_find(struct postgres *postgres, const char *sql, const struct value *values);

void recall_release(struct recall *recall);

void recall_foresee(struct store *store, const char *sql, const struct value *values);
void recall_forget(struct store *store, const char *sql, const struct value *values);

/* With `results`, frees those too: no rows may be open then. */
void recall_forget_all(struct recall *recall, bool results);

/* turns.c */

/* Begins a transaction that no other writer's overlaps. `then` queues what goes with that. */
bool turn_take(struct postgres *postgres, void (*then)(struct postgres *postgres, void *context),
               void *context);

/* Takes a turn, and learns what other nodes have done since the last. */
void turn_begin(struct postgres *postgres);
bool turn_commit(struct postgres *postgres);

/* index.c */

void postgres_foresee_key(struct store *store, const char *tenant, const char *idempotency_key);

struct event *postgres_find_keyed_event(struct store *store, const char *tenant,
                                        const char *idempotency_key, int64_t since_ms);
void postgres_index(struct store *store, const struct event *event);
size_t postgres_find_events(struct store *store, enum term_kind kind, struct value wanted,
                            struct id_range range, int64_t *ids, size_t limit);

/* schema.c */

/* The format that the tables are in: 0 if there are none, or -1 with a problem if it is too new. */
int64_t postgres_find_version(struct postgres *postgres, struct problem *problem);

/* Creates or migrates the tables. */
bool postgres_migrate(struct postgres *postgres, struct problem *problem);
