/*
 * A subscription. Once in the registry it does not change, and any thread may hold a counted
 * reference; a change makes a new one.
 */
#pragma once

#include "core/event.h"
#include "core/units.h"
#include "store/store.h"
#include "subscriptions/batch.h"
#include "subscriptions/cloudevents.h"
#include "subscriptions/credentials.h"
#include "subscriptions/proof.h"
#include "subscriptions/secrets.h"
#include "subscriptions/target.h"

enum method { METHOD_POST, METHOD_PUT, METHOD_PATCH, METHOD_DELETE };
enum completion { COMPLETION_SYNC, COMPLETION_ASYNC };
enum ordering { ORDERING_NONE, ORDERING_KEY, ORDERING_STRICT };
enum format {
    FORMAT_RAW,
    FORMAT_ENVELOPE,
    FORMAT_TEMPLATE,
    FORMAT_SLACK,
    FORMAT_CHANGES,
    FORMAT_CLOUDEVENTS
};
enum subscription_state { SUBSCRIPTION_ACTIVE, SUBSCRIPTION_PAUSED, SUBSCRIPTION_DISABLED };

extern const char *const method_names[];
extern const char *const subscription_state_names[];

struct retry {
    int64_t initial_ms;
    double factor;
    int64_t max_delay_ms;
    int64_t max_age_ms;
    int64_t max_attempts; /* 0 for no limit */
};

struct subscription {
    atomic_int references;

    enum subscription_state state;
    int64_t id;
    char *tenant;
    char *name;
    char *description;
    char *metadata; /* a JSON object, or NULL */
    struct target target;
    char **types;
    char **channels;       /* NULL for all */
    struct filter *filter; /* NULL for none */
    enum format format;
    enum cloudevents_mode cloudevents_mode;
    struct batching *batching; /* or NULL */
    struct template *template; /* NULL for none */
    struct secret secret;
    GArray *retired_secrets;
    enum signing signing;
    enum method method;
    struct hmac_header hmac_header;
    struct oauth oauth;
    struct tls_identity tls;
    struct proof proof;
    char **headers;
    bool svix_headers; /* the signed headers go under Svix's names too */
    int64_t timeout_ms;
    struct retry retry;
    enum ordering ordering;
    enum completion completion;
    int64_t completion_timeout_ms;
    int64_t max_concurrency;
    struct rate rate_limit;

    int64_t collapse_window_ms; /* 0 for none */
    int64_t fallback;           /* a subscription, which may since have been deleted; 0 for none */
    int64_t fallback_after_ms;
    int64_t delete_after_idle_ms;
    char *disabled_reason;
    int64_t failing_since_ms;
    int64_t resumed_ms;
    int64_t created_ms;
    int64_t updated_ms;
};

extern const struct field subscription_fields[];

/* With every default, and no id. */
struct subscription *subscription_new(void);
struct subscription *subscription_ref(struct subscription *subscription);
void subscription_unref(struct subscription *subscription);

typedef struct subscription subscription_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(subscription_t, subscription_unref)

/* The members of a user's document that json_parse_quoting must keep as written. */
#define SUBSCRIPTION_SCRIPTS "filter", "template"

/* Applies a user's document and checks the result. After a failure, discard the subscription. */
bool subscription_merge(struct subscription *subscription, const json_t *document,
                        const GArray *allowed_networks, int64_t now_ms, struct problem *problem);

/* Writes the members that users may see, without the braces. */
void subscription_emit(const struct subscription *subscription, GString *out);

bool subscription_is_pull(const struct subscription *subscription);

/* False while its URL has yet to give the proof that it is asked for. */
bool subscription_is_proven(const struct subscription *subscription);

/* True if it has no filter or channels. The event must have its payload. */
bool subscription_filter_passes(const struct subscription *subscription, const struct event *event);

/* These run on the store's thread. The first two return a new reference, or NULL. */
struct subscription *subscription_decode(struct span document);
struct subscription *subscription_load(struct store *store, int64_t id);
bool subscription_save(struct store *store, const struct subscription *subscription,
                       struct problem *problem);
