#include "delivery/access/keyring.h"

#include "delivery/access/token.h"
#include "delivery/follow.h"
#include "delivery/operation.h"
#include "store/document.h"

/* An expired token stays listed for a while, so that its user can find out what went wrong. */
enum { SWEEP_MS = 60 * 1000, SWEEP_MAX = 10000, EXPIRED_TOKEN_KEPT_MS = 7 * DAY_MS };

struct key {
    struct actor *actor;
    char digest[DIGEST_TEXT_SIZE];
};

struct keyring {
    struct engine *engine;
    GHashTable *by_id; /* owns the keys */
    GHashTable *by_digest;
    struct timer sweep;
};

struct sweep {
    struct operation operation;
    size_t count;
    int64_t ids[SWEEP_MAX];
};

static void key_free(gpointer item)
{
    struct key *key = item;
    key->actor->revoked = true;
    actor_unref(key->actor);
    g_free(key);
}

static bool follow_token(struct engine *engine, const struct resource *resource)
{
    struct keyring *keyring = engine->keyring;
    struct key *key = g_hash_table_lookup(keyring->by_id, &resource->id);
    if (key && !resource->document.data) {
        g_hash_table_remove(keyring->by_digest, key->digest);
        g_hash_table_remove(keyring->by_id, &resource->id);
    }
    /* A token never changes. */
    if (key || !resource->document.data)
        return true;

    g_auto(token_t) token = {0};
    if (!document_decode(token_fields, &token, resource->document) || !token.digest)
        return false;
    key = g_new(struct key, 1);
    key->actor = actor_new(&token.grant);
    g_strlcpy(key->digest, token.digest, sizeof key->digest);
    g_hash_table_insert(keyring->by_id, &key->actor->token, key);
    g_hash_table_insert(keyring->by_digest, key->digest, key);
    return true;
}

/* Only hashes are compared, so the time taken says nothing of how near a guess was. */
const struct actor *keyring_identify(void *engine, struct span secret)
{
    char digest[DIGEST_TEXT_SIZE];
    token_digest(secret, digest);
    const struct key *key =
        g_hash_table_lookup(((struct engine *)engine)->keyring->by_digest, digest);
    return key ? key->actor : NULL;
}

static void sweep_run(struct operation *operation)
{
    const struct sweep *sweep = (struct sweep *)operation;
    for (size_t i = 0; i < sweep->count; i++)
        store_delete_resource(operation->journal.store, sweep->ids[i]);
}

static void on_sweep(struct timer *timer)
{
    static const struct operation_kind kind = {sizeof(struct sweep), ON_WRITER_BACKGROUND,
                                               .run = sweep_run};
    struct keyring *keyring = OWNER(timer, struct keyring, sweep);
    struct sweep *sweep = operation_new(keyring->engine, &kind, NULL, NULL);
    int64_t now_ms = clock_wall_ms();
    GHashTableIter keys;
    g_hash_table_iter_init(&keys, keyring->by_id);
    for (gpointer key; sweep->count < SWEEP_MAX && g_hash_table_iter_next(&keys, NULL, &key);) {
        const struct actor *actor = ((struct key *)key)->actor;
        if (actor->expires_ms &&
            actor->expires_ms + (actor->portal ? 0 : EXPIRED_TOKEN_KEPT_MS) < now_ms)
            sweep->ids[sweep->count++] = actor->token;
    }
    operation_submit_if(&sweep->operation, sweep->count > 0 && !keyring->engine->stopping);
    timer_after(keyring->engine->loop, timer, SWEEP_MS);
}

struct keyring *keyring_new(struct engine *engine)
{
    struct keyring *keyring = g_new(struct keyring, 1);
    *keyring =
        (struct keyring){engine, g_hash_table_new_full(hash_id, g_int64_equal, NULL, key_free),
                         g_hash_table_new(hash_text, g_str_equal), .sweep.fire = on_sweep};
    engine_follow(engine, RESOURCE_TOKEN, follow_token);
    engine_follow(engine, RESOURCE_PORTAL_LINK, follow_token);
    timer_after(engine->loop, &keyring->sweep, SECOND_MS);
    return keyring;
}

void keyring_free(struct keyring *keyring)
{
    timer_stop(&keyring->sweep);
    g_hash_table_unref(keyring->by_digest);
    g_hash_table_unref(keyring->by_id);
    g_free(keyring);
}
