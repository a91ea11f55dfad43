#include "delivery/access/audit.h"
#include "delivery/access/token.h"
#include "openapi/chapter.h"
#include "subscriptions/tenant.h"

static const struct entry entries[] = {
    {"POST /v1/tenants", "createTenant", "Add a tenant",
     "A tenant needs no record to have events. This gives it a name, metadata and limits.",
     SENDS("TenantInput", "{\"id\": \"acme\", \"name\": \"Acme Ltd\"}"), GIVES(201, "Tenant"),
     .refusals = {409}},
    {"GET /v1/tenants", "listTenants", "List tenants", GIVES(200, "TenantPage")},
    {"GET /v1/tenants/{tenant_id}", "getTenant", "Read a tenant",
     "One with no record has the defaults.", GIVES(200, "Tenant")},
    {"PATCH /v1/tenants/{tenant_id}", "updateTenant", "Change a tenant",
     SENDS("TenantPatch", "{\"publish_limit\": \"100/s\"}"), GIVES(200, "Tenant"),
     .refusals = {409}},
    {"DELETE /v1/tenants/{tenant_id}", "eraseTenant", "Erase a tenant and all that it has",
     "Its events go in the background, as a task. This cannot be undone.", GIVES(202, "Task")},
    {"POST /v1/tenants/{tenant_id}/portal-links", "createPortalLink", "Make a portal link",
     MAY_SEND("PortalLinkInput", "{\"expires_in\": \"1h\"}"), GIVES(201, "PortalLink")},
    {"DELETE /v1/tenants/{tenant_id}/portal-links", "expirePortalLinks",
     "End a tenant's portal links", GIVES_NOTHING},
    {"POST /v1/tokens", "createToken", "Make a token",
     "Only its hash is stored, so this answer is the one place where it is shown.",
     SENDS("TokenInput",
           "{\"scope\": \"publish\", \"name\": \"billing\", \"expires_in\": \"90d\"}"),
     GIVES(201, "NewToken")},
    {"GET /v1/tokens", "listTokens", "List tokens", GIVES(200, "TokenPage")},
    {"GET /v1/tokens/{token_id}", "getToken", "Read a token's grant", GIVES(200, "Token")},
    {"DELETE /v1/tokens/{token_id}", "revokeToken", "Revoke a token", "It stops working at once.",
     GIVES_NOTHING},
    {"GET /v1/whoami", "whoAmI", "See what your token may do", GIVES(200, "Identity")},
    {"GET /v1/audit", "listAuditEntries", "Read the audit log",
     "Changes of configuration, newest first.", GIVES(200, "AuditEntryPage")},
    {0},
};

static const struct schema schemas[] = {
    {"Tenant", "a customer or team, whose data is kept apart", .fields = tenant_fields,
     .paging = paging},
    {"PortalLink", "an expiring way into the portal",
     .members = MEMBERS({"id", "string", "its token's id"},
                        {"url", "string", "to open, or to put in a frame"},
                        {"token", "string", "the token in that URL"},
                        {"tenant", "string", "whose portal it opens"},
                        {"expires_at", "time", "when it stops working"})},
    {"Token", "what a token may do", .fields = token_fields, .always = "id created_at",
     .paging = paging},
    {"NewToken", .bases = {"Token"},
     .members = MEMBERS({"token", "string", "for the `Authorization` header"})},
    {"Scope", "`manage` includes the others", .choices = scope_names},
    {"Identity", "the caller",
     .members =
         MEMBERS({"token", "string?", "the token's id, or null for the operator's own"},
                 {"name", "string?", "the token's name"}, {"scope", "Scope", "what it may do"},
                 {"tenant", "string?", "the only tenant that it may touch"},
                 {"tenant_name", "string?", "that tenant's name"},
                 {"portal", "boolean", "whether it is a portal link's"},
                 {"expires_at", "time?", "when it stops working"})},
    {"AuditEntry", "one change of configuration", .fields = audit_fields,
     .always = "id at action kind resource", .paging = paging},
    {0},
};

const struct chapter access_chapter = {"Access", "Tenants, tokens, portal links and the audit log",
                                       entries, schemas};
