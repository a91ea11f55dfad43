#include "admin/access/portal.h"

#include "delivery/access/token.h"
#include "store/document.h"

void portal_link_clear(struct portal_link *link)
{
    g_free(link->token);
    g_free(link->url);
}

bool portal_link_make(struct operation *operation, const char *tenant, int64_t lifetime_ms,
                      bool read_only, struct portal_link *link)
{
    const struct journal *journal = &operation->journal;
    const struct actor *maker = operation->actor;
    link->expires_ms =
        MIN(journal->now_ms + lifetime_ms, maker->expires_ms ? maker->expires_ms : INT64_MAX);
    g_auto(token_t) token = {.grant = {.scope = read_only ? SCOPE_READ : SCOPE_MANAGE,
                                       .tenant = g_strdup(tenant),
                                       .portal = true,
                                       .expires_ms = link->expires_ms}};
    link->token =
        token_issue(journal->store, &token, maker, journal->now_ms, &operation->answer.problem);
    if (!link->token)
        return false;
    link->id = token.grant.token;
    /* A fragment is sent to no server, so it stays out of logs and Referer headers. */
    link->url =
        g_strconcat(operation->engine->options.public_url, "/portal#token=", link->token, NULL);
    return true;
}

void portal_links_expire(struct store *store, const char *tenant)
{
    document_delete_all(store, RESOURCE_PORTAL_LINK, tenant);
}
