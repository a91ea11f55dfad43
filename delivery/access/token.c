#include "delivery/access/token.h"

#include "core/crypto.h"
#include "core/event.h"
#include "store/document.h"
#include "subscriptions/tenant.h"

#define AT(member) offsetof(struct token, member)

const struct field token_fields[] = {
    {"id", FIELD_ID, AT(grant.token), .flags = FIELD_KEPT, .prefix = ID_TOKEN},
    {"name", FIELD_TEXT, AT(grant.name), .max = 128, .about = "who or what has it"},
    {"scope", FIELD_CHOICE, AT(grant.scope), .flags = FIELD_REQUIRED, .choices = scope_names,
     .about = "publish, read or manage"},
    {"tenant", FIELD_TEXT, AT(grant.tenant), .max = TENANT_MAX, .check = tenant_check,
     .about = "the only tenant that it may touch"},
    {"portal", FIELD_BOOL, AT(grant.portal), "false", .about = "whether it is a portal link's"},
    {"expires_at", FIELD_TIME, AT(grant.expires_ms), .about = "when it stops working"},
    {"expires_in", FIELD_DURATION, AT(lifetime_ms), .min = 1, .max = 3650 * DAY_MS,
     .flags = FIELD_HIDDEN, .about = "the same, counted from now"},
    {"digest", FIELD_TEXT, AT(digest), .max = DIGEST_TEXT_SIZE, .flags = FIELD_KEPT | FIELD_HIDDEN},
    {"created_by", FIELD_ID, AT(created_by), .flags = FIELD_KEPT, .prefix = ID_TOKEN,
     .about = "the token that made it, unless that was the operator's"},
    {"created_at", FIELD_TIME, AT(created_ms), .flags = FIELD_KEPT},
    {0},
};

void token_clear(struct token *token)
{
    fields_clear(token_fields, token);
}

/* A secret is 192 random bits, so it needs no salt and no slow hash. */
void token_digest(struct span secret, char digest[DIGEST_TEXT_SIZE])
{
    g_autofree char *text =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)secret.data, secret.size);
    g_strlcpy(digest, text, DIGEST_TEXT_SIZE);
}

static bool settle_expiry(struct actor *grant, int64_t latest_ms, int64_t now_ms,
                          struct problem *problem)
{
    char time[TIME_TEXT_SIZE];
    if (!grant->expires_ms)
        grant->expires_ms = latest_ms;
    if (grant->expires_ms && grant->expires_ms <= now_ms)
        return problem_set(problem, 422, "expires_at", "expires_at is in the past.");
    return !latest_ms || grant->expires_ms <= latest_ms ||
           problem_set(problem, 403, "expires_at",
                       "A token cannot outlive the one that makes it, which expires at %s.",
                       time_format(latest_ms, time));
}

/* Its request may have been let in just before it was revoked, or its tenant erased. */
static bool maker_remains(struct store *store, const struct actor *maker, struct problem *problem)
{
    g_auto(token_t) stored = {0};
    return !maker->token || token_load(store, maker->token, &stored) ||
           problem_set(problem, 401, NULL, "This token has been revoked.");
}

char *token_issue(struct store *store, struct token *token, const struct actor *maker,
                  int64_t now_ms, struct problem *problem)
{
    struct actor *grant = &token->grant;
    enum resource_kind kind = grant->portal ? RESOURCE_PORTAL_LINK : RESOURCE_TOKEN;
    if (!maker_remains(store, maker, problem) || !actor_confine(maker, &grant->tenant, problem) ||
        !settle_expiry(grant, maker->expires_ms, now_ms, problem) ||
        !tenant_may_add(store, maker, grant->tenant, kind, problem))
        return NULL;

    char *secret = random_token("pst_");
    token->digest = g_malloc(DIGEST_TEXT_SIZE);
    token_digest(span_of_text(secret), token->digest);
    grant->token = store_new_id(store);
    token->created_by = maker->token;
    token->created_ms = now_ms;
    struct resource resource = {kind, grant->token,
                                .tenant = grant->tenant ? grant->tenant : EVERY_TENANT};
    document_save(store, resource, token_fields, token);
    return secret;
}

bool token_load(struct store *store, int64_t id, struct token *token)
{
    return document_load(store, RESOURCE_TOKEN, id, token_fields, token) ||
           document_load(store, RESOURCE_PORTAL_LINK, id, token_fields, token);
}

void token_revoke(struct store *store, int64_t id)
{
    g_auto(token_t) token = {0};
    if (token_load(store, id, &token))
        store_delete_resource(store, id);
}
