/* Links that open the portal for one tenant. Writer's thread. */
#pragma once

#include "delivery/operation.h"

#define PORTAL_LIFETIME_MAX_MS (30 * DAY_MS)

/* Start with a zeroed one. `g_auto(portal_link_t)` clears it at the end of the scope. */
struct portal_link {
    int64_t id;
    char *token;
    char *url;
    int64_t expires_ms;
};

void portal_link_clear(struct portal_link *link);

typedef struct portal_link portal_link_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(portal_link_t, portal_link_clear)

/* It ends no later than the operation's own token. Fails with a problem in the answer. */
bool portal_link_make(struct operation *operation, const char *tenant, int64_t lifetime_ms,
                      bool read_only, struct portal_link *link);

void portal_links_expire(struct store *store, const char *tenant);
