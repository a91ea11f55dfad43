/* Listing subscriptions, and acting on one. */
#include "app/remote/remote.h"
#include "core/emit.h"
#include "core/event.h"

struct subscription_flags {
    struct remote_flags remote;
    char *tenant;
    int64_t limit, overlap_ms, wait_ms;
};

#define AT(member) offsetof(struct subscription_flags, member)

/* clang-format off */
#define NAMING_FLAGS                                                                               \
    {"tenant", FIELD_TEXT, AT(tenant), .max = TENANT_MAX, .flags = FIELD_HIDDEN,                   \
     .about = "The tenant in which to look for the name"},                                         \
    REMOTE_FLAGS
/* clang-format on */

static const struct field list_fields[] = {
    {"tenant", FIELD_TEXT, AT(tenant), .max = TENANT_MAX, .about = "Only this tenant's"},
    {"limit", FIELD_INTEGER, AT(limit), .min = 1, .max = INT32_MAX, .flags = FIELD_HIDDEN,
     .about = "At most so many (all)"},
    REMOTE_FLAGS,
    {0},
};

static const struct field one_fields[] = {NAMING_FLAGS, {0}};

static const struct field test_fields[] = {
    {"wait", FIELD_DURATION, AT(wait_ms), "10s", .max = 5 * MINUTE_MS, .flags = FIELD_HIDDEN,
     .about = "How long to wait for the subscriber"},
    NAMING_FLAGS,
    {0},
};

static const struct field rotate_fields[] = {
    {"overlap", FIELD_DURATION, AT(overlap_ms), "24h", .max = 90 * DAY_MS,
     .about = "How long the old secret goes on signing"},
    NAMING_FLAGS,
    {0},
};

static bool list(void *context, char *const *operands G_GNUC_UNUSED, struct problem *problem)
{
    static const struct column columns[] = {
        {"ID", .path = "id"},
        {"TENANT", "tenant", true},
        {"NAME", "name", true},
        {"HEALTH", .path = "stats.health"},
        {"PENDING", .path = "stats.pending"},
        {"FAILED", .path = "stats.failed"},
        {"TYPES", "types", true},
        {"URL", "url", true},
        {0},
    };
    const struct subscription_flags *flags = context;
    g_auto(remote_t) remote = {context, .problem = problem};
    g_autoptr(GString) path = g_string_new("/v1/stats/subscriptions");
    flags_append_query(list_fields, flags, path);
    return remote_list(&remote, path->str, columns, flags->limit);
}

/* One request under the subscription that `wanted` names. */
static bool act(struct remote *remote, const char *wanted, const char *method, const char *suffix,
                const char *body)
{
    const struct subscription_flags *flags = (const struct subscription_flags *)remote->flags;
    g_autofree char *id = remote_find_subscription(remote, wanted, flags->tenant);
    return id && remote_call(remote, method, body, "/v1/subscriptions/%s%s", id, suffix);
}

static bool show(void *flags, char *const *operands, struct problem *problem)
{
    g_auto(remote_t) remote = {flags, .problem = problem};
    if (!act(&remote, operands[0], "GET", "", NULL))
        return false;
    g_autofree char *id = value_text(remote.answer, "id");
    g_autoptr(GString) both = g_string_new_len(remote.answer.data, (gssize)remote.answer.size - 1);
    if (!act(&remote, id, "GET", "/stats", NULL))
        return false;
    emit_raw(both, "stats", remote.answer.data, remote.answer.size);
    struct span whole = span_of_text(g_string_append_c(both, '}')->str);
    if (remote.flags->json) {
        output_json(whole);
    } else {
        output_record(whole, "stats");
        output_record(remote.answer, "failing_since");
    }
    return true;
}

static bool pause_one(void *flags, char *const *operands, struct problem *problem)
{
    g_auto(remote_t) remote = {flags, .problem = problem};
    return act(&remote, operands[0], "PATCH", "", "{\"state\":\"paused\"}") &&
           remote_show(&remote, "state");
}

static bool resume(void *flags, char *const *operands, struct problem *problem)
{
    g_auto(remote_t) remote = {flags, .problem = problem};
    return act(&remote, operands[0], "PATCH", "", "{\"state\":\"active\"}") &&
           remote_show(&remote, "state");
}

static bool delete_one(void *flags, char *const *operands, struct problem *problem)
{
    g_auto(remote_t) remote = {flags, .problem = problem};
    return act(&remote, operands[0], "DELETE", "", NULL);
}

static bool test(void *context, char *const *operands, struct problem *problem)
{
    const struct subscription_flags *flags = context;
    g_auto(remote_t) remote = {context, .problem = problem};
    return act(&remote, operands[0], "POST", "/test", "{}") &&
           remote_await(&remote, flags->wait_ms);
}

static bool secret(void *flags, char *const *operands, struct problem *problem)
{
    g_auto(remote_t) remote = {flags, .problem = problem};
    return act(&remote, operands[0], "GET", "/secret", NULL) && remote_show_key(&remote);
}

static bool rotate(void *flags, char *const *operands, struct problem *problem)
{
    g_auto(remote_t) remote = {flags, .problem = problem};
    g_autofree char *document = flags_document(rotate_fields, flags);
    return act(&remote, operands[0], "POST", "/secret/rotate", document) &&
           remote_show_key(&remote);
}

const struct command subscriptions_command = {
    .name = "subscriptions",
    .summary = "Lists subscriptions with their health, or acts on one.",
    .details = "Under this command, SUBSCRIPTION is an id or a name.",
    .examples = "postern subscriptions --tenant acme\npostern subscriptions pause billing",
    .flags = list_fields,
    .size = sizeof(struct subscription_flags),
    .run = list,
};

/* clang-format off */
#define ACTION(word, fields, action, text)                                                         \
    const struct command subscriptions_##word##_command = {                                        \
        .name = "subscriptions " #word, .operands = "SUBSCRIPTION", .summary = (text),             \
        .examples = "postern subscriptions " #word " billing --tenant acme",                       \
        .flags = (fields), .size = sizeof(struct subscription_flags), .run = (action)}

ACTION(show, one_fields, show, "Shows its fields, its backlog and its health.");
ACTION(pause, one_fields, pause_one, "Stops sending, and keeps the backlog.");
ACTION(resume, one_fields, resume, "Makes a paused or disabled one active.");
ACTION(delete, one_fields, delete_one, "Deletes it, and cancels what it was owed.");
ACTION(test, test_fields, test, "Sends it a test event, and waits for the outcome.");
ACTION(secret, one_fields, secret, "Prints the secret or key that verifies it.");
ACTION(rotate, rotate_fields, rotate, "Replaces its secret, and prints the new one.");
/* clang-format on */
