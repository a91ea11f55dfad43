/* Listing events, and looking into one. */
#include "app/remote/remote.h"
#include "core/event.h"

#include <stdio.h>

struct list_flags {
    struct remote_flags remote;
    char *tenant, *type, *key;
    int state, order;
    int64_t since_ms, until_ms, limit;
};

#define AT(member) offsetof(struct list_flags, member)

static const char *const states[] = {"",       "scheduled", "pending",   "completed",
                                     "failed", "cancelled", "unmatched", NULL};
static const char *const orders[] = {"newest", "oldest", NULL};

static const struct field list_fields[] = {
    {"tenant", FIELD_TEXT, AT(tenant), .max = TENANT_MAX, .about = "Only this tenant's"},
    {"type", FIELD_TEXT, AT(type), .max = TYPE_MAX, .about = "Only this type, exactly"},
    {"key", FIELD_TEXT, AT(key), .max = KEY_MAX, .about = "Only this key"},
    {"state", FIELD_CHOICE, AT(state), .choices = states,
     .about = "scheduled, pending, completed, failed, cancelled or unmatched"},
    RANGE_FLAGS(AT(since_ms), AT(until_ms)),
    {"order", FIELD_CHOICE, AT(order), "newest", .choices = orders,
     .about = "newest or oldest first"},
    {"limit", FIELD_INTEGER, AT(limit), "20", .max = INT32_MAX, .flags = FIELD_HIDDEN,
     .about = "At most so many, or 0 for all"},
    REMOTE_FLAGS,
    {0},
};

static bool list(void *context, char *const *operands G_GNUC_UNUSED, struct problem *problem)
{
    static const struct column columns[] = {
        {"ID", .path = "id"},
        {"CREATED", .path = "created_at"},
        {"STATE", .path = "state"},
        {"TENANT", "tenant", true},
        {"TYPE", "type", true},
        {"KEY", "key", true},
        {0},
    };
    const struct list_flags *flags = context;
    g_auto(remote_t) remote = {context, .problem = problem};
    g_autoptr(GString) path = g_string_new("/v1/events");
    flags_append_query(list_fields, flags, path);
    return remote_list(&remote, path->str, columns, flags->limit);
}

/* To be freed. NULL with a problem. */
static char *path_of(const char *operand, const char *suffix, struct problem *problem)
{
    g_autofree char *id = argument_id(operand, ID_EVENT, problem);
    return id ? g_strconcat("/v1/events/", id, suffix, NULL) : NULL;
}

static bool show(void *flags, char *const *operands, struct problem *problem)
{
    g_auto(remote_t) remote = {flags, .problem = problem};
    g_autofree char *path = path_of(operands[0], "", problem);
    if (!path || !remote_call(&remote, "GET", NULL, "%s", path))
        return false;
    if (remote.flags->json)
        return remote_show(&remote, NULL);
    output_record(remote.answer, "deliveries");
    putchar('\n');
    output_table(delivery_columns, value_at(remote.answer, "deliveries"));
    return true;
}

static bool attempts(void *flags, char *const *operands, struct problem *problem)
{
    static const struct column columns[] = {
        {"SUBSCRIPTION", .path = "subscription"},
        {"NO", .path = "number"},
        {"STARTED", .path = "started_at"},
        {"MS", .path = "duration_ms"},
        {"STATUS", .path = "status"},
        {"ERROR", "error", true},
        {"RESPONSE", "response", true},
        {0},
    };
    g_auto(remote_t) remote = {flags, .problem = problem};
    g_autofree char *path = path_of(operands[0], "/attempts", problem);
    return path && remote_list(&remote, path, columns, 0);
}

static bool explain(void *flags, char *const *operands, struct problem *problem)
{
    static const struct column columns[] = {
        {"SUBSCRIPTION", .path = "subscription"},
        {"NAME", "name", true},
        {"STATE", .path = "state"},
        {"WHY", .path = "detail"},
        {0},
    };
    g_auto(remote_t) remote = {flags, .problem = problem};
    g_autofree char *path = path_of(operands[0], "/explain", problem);
    return path && remote_list(&remote, path, columns, 0);
}

static bool payload(void *flags, char *const *operands, struct problem *problem)
{
    g_auto(remote_t) remote = {flags, .problem = problem};
    g_autofree char *path = path_of(operands[0], "/payload", problem);
    return path && remote_send(&remote, &(struct client_call){.path = path}) &&
           output_bytes(remote.answer, problem);
}

static bool cancel(void *flags, char *const *operands, struct problem *problem)
{
    g_auto(remote_t) remote = {flags, .problem = problem};
    g_autofree char *path = path_of(operands[0], "/cancel", problem);
    return path && remote_call(&remote, "POST", "{}", "%s", path) && remote_show(&remote, "state");
}

const struct command events_command = {
    .name = "events",
    .summary = "Lists events, or looks into one.",
    .examples = "postern events --state failed --since 2h\n"
                "postern events --tenant acme --key order-17 --json",
    .flags = list_fields,
    .size = sizeof(struct list_flags),
    .run = list,
};

/* clang-format off */
#define ACTION(word, fields, text)                                                                 \
    const struct command events_##word##_command = {                                               \
        .name = "events " #word, .operands = "EVENT", .summary = (text),                           \
        .examples = "postern events " #word " evt_1a2d755f472000",                                 \
        .flags = (fields), .size = sizeof(struct remote_flags), .run = (word)}

ACTION(show, remote_fields, "Shows it and its deliveries.");
ACTION(attempts, remote_fields, "Lists its attempts, with their responses.");
ACTION(explain, remote_fields, "Says why each subscription got it, or did not.");
ACTION(payload, gateway_fields, "Writes its payload, byte for byte.");
ACTION(cancel, remote_fields, "Cancels its unfinished deliveries.");
/* clang-format on */
