#include "delivery/transport/bearers.h"

#include "core/crypto.h"
#include "delivery/transport/grant.h"

#include <inttypes.h>

enum {
    MARGIN_MAX_MS = 10 * 1000, /* before its expiry, when a token is given up */
    PAUSE_MS = 5 * 1000,       /* between requests for a token that are not sure to help */
};

struct bearers {
    struct loop *loop;
    transfer_starter *start;
    void *context;
    GHashTable *all; /* by their keys */
};

/* Times are by the steady clock. */
struct bearer {
    struct bearers *bearers;
    char *key;
    char *token; /* a GRefString, or NULL */
    int64_t fetched_ms, renew_ms;
    bool doubted; /* a token was refused, and none has been accepted since */
    bool fetching;
    GQueue waiting;
    struct timer expiry;
};

/* A change to any of these settings calls for another token. */
static char *key_of(const struct subscription *subscription)
{
    const struct oauth *oauth = &subscription->oauth;
    const char *const settings[] = {
        oauth->token_url.url, oauth->client_id, oauth->client_secret,         oauth->scope,
        oauth->audience,      oauth->resource,  subscription->tls.certificate};
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%" PRId64, subscription->id);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        g_string_append(g_string_append_c(key, '\1'), settings[i] ? settings[i] : "");
    return g_string_free(key, FALSE);
}

static void bearer_free(void *data)
{
    struct bearer *bearer = data;
    timer_stop(&bearer->expiry);
    g_clear_pointer(&bearer->token, g_ref_string_release);
    g_free(bearer->key);
    g_free(bearer);
}

static void forget_if_unused(struct bearer *bearer)
{
    if (!bearer->token && !bearer->fetching)
        g_hash_table_remove(bearer->bearers->all, bearer->key);
}

static void on_expiry(struct timer *timer)
{
    struct bearer *bearer = OWNER(timer, struct bearer, expiry);
    g_clear_pointer(&bearer->token, g_ref_string_release);
    forget_if_unused(bearer);
}

static void fetch(struct bearer *bearer, struct subscription *subscription)
{
    struct errand *errand = grant_request(subscription);
    errand->owner = bearer;
    bearer->fetching = true;
    bearer->bearers->start(bearer->bearers->context, &errand->transfer);
}

bool bearers_authorize(struct bearers *bearers, struct transfer *transfer)
{
    if (!transfer->subscription->oauth.client_id || transfer->bearer ||
        !transfer_is_for_subscriber(transfer))
        return true;
    g_autofree char *key = key_of(transfer->subscription);
    struct bearer *bearer = g_hash_table_lookup(bearers->all, key);
    if (!bearer) {
        bearer = g_new(struct bearer, 1);
        *bearer = (struct bearer){bearers, g_steal_pointer(&key), .expiry.fire = on_expiry};
        g_hash_table_insert(bearers->all, bearer->key, bearer);
    }
    if (!bearer->fetching && (!bearer->token || clock_steady_ms() >= bearer->renew_ms))
        fetch(bearer, transfer->subscription);
    if (bearer->token)
        transfer->bearer = g_ref_string_acquire(bearer->token);
    else
        queue_push(&bearer->waiting, &transfer->link, transfer);
    return bearer->token != NULL;
}

/* Its life is counted from when it was asked for. */
static void keep(struct bearer *bearer, const struct grant *grant, int64_t asked_ms)
{
    g_clear_pointer(&bearer->token, g_ref_string_release);
    bearer->token = g_ref_string_new(grant->access_token);
    bearer->fetched_ms = clock_steady_ms();
    bearer->renew_ms = asked_ms + grant->lifetime_ms * 3 / 4;
    int64_t end_ms = asked_ms + grant->lifetime_ms - MIN(grant->lifetime_ms / 10, MARGIN_MAX_MS);
    timer_after(bearer->bearers->loop, &bearer->expiry, MAX(end_ms - bearer->fetched_ms, 0));
}

static void take_grant(struct errand *errand)
{
    struct bearer *bearer = errand->owner;
    struct grant grant = grant_read(errand);
    bearer->fetching = false;
    bearer->renew_ms = clock_steady_ms() + PAUSE_MS;
    if (grant.access_token)
        keep(bearer, &grant, errand->transfer.started_steady_ms);
    for (struct transfer *transfer; (transfer = queue_pop(&bearer->waiting));) {
        transfer->bearer = bearer->token ? g_ref_string_acquire(bearer->token) : NULL;
        transfer->error = g_strdup(grant.error);
        transfer->withdrawn = errand->transfer.withdrawn;
        bearer->bearers->start(bearer->bearers->context, transfer);
    }
    forget_if_unused(bearer);
    g_free(grant.access_token);
    g_free(grant.error);
    errand_free(errand);
}

/* Whether another token may fare better. One that refuses them all must not cause a flood. */
static bool take_verdict(struct bearers *bearers, const struct transfer *transfer)
{
    g_autofree char *key = key_of(transfer->subscription);
    struct bearer *bearer = g_hash_table_lookup(bearers->all, key);
    bool refused = transfer->status == 401;
    if (!bearer || bearer->token != transfer->bearer)
        return refused;
    if (refused && bearer->doubted && clock_steady_ms() - bearer->fetched_ms < PAUSE_MS)
        return false;
    bearer->doubted = refused;
    if (refused)
        g_clear_pointer(&bearer->token, g_ref_string_release);
    return refused;
}

bool bearers_intercept(struct bearers *bearers, struct transfer *transfer)
{
    if (!transfer_is_for_subscriber(transfer)) {
        take_grant(transfer->errand);
        return true;
    }
    if (!transfer->bearer || !transfer->status || !take_verdict(bearers, transfer) ||
        transfer->resent)
        return false;
    transfer_rewind(transfer);
    transfer->resent = true;
    bearers->start(bearers->context, transfer);
    return true;
}

struct bearers *bearers_new(struct loop *loop, transfer_starter *start, void *context)
{
    struct bearers *bearers = g_new(struct bearers, 1);
    *bearers = (struct bearers){loop, start, context,
                                g_hash_table_new_full(hash_text, g_str_equal, NULL, bearer_free)};
    return bearers;
}

void bearers_free(struct bearers *bearers)
{
    g_hash_table_unref(bearers->all);
    g_free(bearers);
}
