/* An event. Counted references may be held on any thread; once stored, it does not change. */
#pragma once

#include "core/clock.h"
#include "core/id.h"
#include "core/span.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define DEFAULT_TENANT "default"
#define EVERY_TENANT "*"

/* Types that start with this are the gateway's own: its notices and test events. */
#define OWN_TYPE_PREFIX "postern."

#define IDEMPOTENCY_WINDOW_MS DAY_MS

enum { TYPE_MAX = 255, TYPE_WORDS_MAX = 32, TENANT_MAX = 128, KEY_MAX = 256 };

/* These numbers are stored. */
enum priority { PRIORITY_NORMAL, PRIORITY_HIGH, PRIORITY_LOW };
extern const char *const priority_names[];

struct event {
    atomic_int references;
    unsigned holders; /* the backlogs that hold it; for the main thread alone */

    int64_t id;
    int64_t created_ms;
    int64_t deliver_ms; /* 0 for at once */
    int64_t expires_ms; /* 0 for never */
    enum priority priority;
    int hops; /* the gateways it came through, to end loops */
    bool test;
    bool erased;
    bool cancelled;      /* as a whole, so that no later subscription is sent it either */
    bool tenant_implied; /* its producer named none; not stored */
    char *tenant;
    char *type;
    char *key; /* may be NULL */
    char *content_type;
    char *idempotency_key; /* may be NULL */
    int64_t fingerprint;   /* of the request that carried the idempotency key */
    char *attributes;      /* a JSON object of what other dialects say about it, or NULL */

    int64_t *routes; /* the subscriptions it matched when published, ascending */
    size_t route_count;

    char *payload; /* NULL if erased, or read without it */
    size_t payload_size;

    /* Set only on a copy that was made for one delivery. */
    struct event *previous; /* the one it is to be compared with, or NULL */
    GArray *members;        /* if not NULL, this stands for a batch, and its size is theirs */
};

struct member {
    struct event *event;
    int collapsed;
};

struct event *event_new(void);
struct event *event_ref(struct event *event);
void event_unref(struct event *event);

/* `g_autoptr(event_t)` drops its reference at the end of the scope. */
typedef struct event event_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(event_t, event_unref)

/* A batch, with no members yet. Adding one takes a reference to it. */
struct event *event_new_batch(int64_t id);
void event_add_member(struct event *batch, struct event *event, int collapsed);

/* The payloads and attributes that it keeps in memory. */
size_t event_bytes(const struct event *event);

struct span event_payload(const struct event *event);
void event_set_payload(struct event *event, struct span payload);
bool event_is_own(const struct event *event);
bool event_has_route(const struct event *event, int64_t subscription);

/* Each returns what is wrong with the text, or NULL. */
const char *type_check(const char *text);
const char *pattern_check(const char *text);
const char *tenant_check(const char *text);
const char *tenant_or_all_check(const char *text);
