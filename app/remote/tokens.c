/* Making, listing and revoking tokens, and links to the portal. */
#include "app/remote/remote.h"
#include "core/event.h"

struct token_flags {
    struct remote_flags remote;
    char *tenant, *name;
    int scope;
    int64_t lifetime_ms;
    bool read_only;
};

#define AT(member) offsetof(struct token_flags, member)

static const char *const scopes[] = {"", "publish", "read", "manage", NULL};

static const struct field list_fields[] = {
    {"tenant", FIELD_TEXT, AT(tenant), .max = TENANT_MAX, .about = "Only this tenant's"},
    REMOTE_FLAGS,
    {0},
};

static const struct field create_fields[] = {
    {"scope", FIELD_CHOICE, AT(scope), .flags = FIELD_REQUIRED, .choices = scopes,
     .about = "What it may do: publish, read or manage"},
    {"tenant", FIELD_TEXT, AT(tenant), .max = TENANT_MAX, .about = "Confine it to this tenant"},
    {"name", FIELD_TEXT, AT(name), .max = 128, .about = "Who or what it is for"},
    {"expires-in", FIELD_DURATION, AT(lifetime_ms), .min = 1, .max = 36500 * DAY_MS,
     .about = "How long it lasts (for ever)"},
    REMOTE_FLAGS,
    {0},
};

static const struct field portal_fields[] = {
    {"expires-in", FIELD_DURATION, AT(lifetime_ms), .min = 1, .max = 30 * DAY_MS,
     .about = "How long the link lasts (1h)"},
    {"read-only", FIELD_BOOL, AT(read_only), .about = "It shows, and changes nothing"},
    REMOTE_FLAGS,
    {0},
};

static bool list(void *flags, char *const *operands G_GNUC_UNUSED, struct problem *problem)
{
    static const struct column columns[] = {
        {"ID", .path = "id"},
        {"SCOPE", .path = "scope"},
        {"TENANT", "tenant", true},
        {"NAME", "name", true},
        {"PORTAL", .path = "portal"},
        {"EXPIRES", .path = "expires_at"},
        {0},
    };
    g_auto(remote_t) remote = {flags, .problem = problem};
    g_autoptr(GString) path = g_string_new("/v1/tokens");
    flags_append_query(list_fields, flags, path);
    return remote_list(&remote, path->str, columns, 0);
}

static bool create(void *flags, char *const *operands G_GNUC_UNUSED, struct problem *problem)
{
    g_auto(remote_t) remote = {flags, .problem = problem};
    g_autofree char *document = flags_document(create_fields, flags);
    return remote_call(&remote, "POST", document, "/v1/tokens") && remote_show(&remote, "token");
}

static bool revoke_one(void *flags, char *const *operands, struct problem *problem)
{
    g_auto(remote_t) remote = {flags, .problem = problem};
    /* The complaint would otherwise repeat the token. */
    if (g_str_has_prefix(operands[0], "pst_"))
        return problem_set(problem, 422, NULL,
                           "Give the token's id, which \"postern token\" lists.");
    g_autofree char *id = argument_id(operands[0], "tok_", problem);
    return id && remote_call(&remote, "DELETE", NULL, "/v1/tokens/%s", id);
}

static bool portal(void *flags, char *const *operands, struct problem *problem)
{
    g_auto(remote_t) remote = {flags, .problem = problem};
    g_autofree char *document = flags_document(portal_fields, flags);
    g_autofree char *tenant = g_uri_escape_string(operands[0], NULL, FALSE);
    return remote_call(&remote, "POST", document, "/v1/tenants/%s/portal-links", tenant) &&
           remote_show(&remote, "url");
}

static bool show(void *flags, char *const *operands G_GNUC_UNUSED, struct problem *problem)
{
    g_auto(remote_t) remote = {flags, .problem = problem};
    if (!remote_open(&remote))
        return false;
    output_line("%s", client_token(remote.client));
    return true;
}

const struct command token_command = {
    .name = "token",
    .summary = "Lists, makes and revokes tokens and portal links.",
    .examples = "postern token --tenant acme\npostern token create --scope read",
    .flags = list_fields,
    .size = sizeof(struct token_flags),
    .run = list,
};

const struct command token_create_command = {
    .name = "token create",
    .summary = "Makes a token, and prints it this once.",
    .examples = "postern token create --scope publish --name billing-service\n"
                "postern token create --scope manage --tenant acme --expires-in 90d",
    .flags = create_fields,
    .size = sizeof(struct token_flags),
    .run = create,
};

const struct command token_revoke_command = {
    .name = "token revoke",
    .operands = "ID",
    .summary = "Ends a token or a portal link at once.",
    .examples = "postern token revoke tok_1a2d755f46d000",
    .flags = remote_fields,
    .size = sizeof(struct remote_flags),
    .run = revoke_one,
};

const struct command token_portal_command = {
    .name = "token portal",
    .operands = "TENANT",
    .summary = "Makes a link to a tenant's portal.",
    .examples = "postern token portal acme --expires-in 1d",
    .flags = portal_fields,
    .size = sizeof(struct token_flags),
    .run = portal,
};

const struct command token_show_command = {
    .name = "token show",
    .summary = "Prints the token that these commands use.",
    .examples = "export POSTERN_TOKEN=$(postern token show)",
    .flags = gateway_fields,
    .size = sizeof(struct remote_flags),
    .run = show,
};
