/* Sending one event again, or a range of a subscription's. */
#include "app/progress.h"
#include "app/remote/remote.h"
#include "core/emit.h"
#include "core/event.h"
#include "core/text.h"

#include <inttypes.h>

enum { POLL_FIRST_MS = 10, POLL_MAX_MS = 500 };

struct replay_flags {
    struct remote_flags remote;
    char *subscription, *tenant;
    int which;
    int64_t since_ms, until_ms, wait_ms;
};

#define AT(member) offsetof(struct replay_flags, member)

static const char *const selections[] = {"", "failed", "missing", "all", NULL};

static const struct field replay_fields[] = {
    {"subscription", FIELD_TEXT, AT(subscription), .max = 128, .flags = FIELD_HIDDEN,
     .about = "The id or name of the one to send to"},
    {"tenant", FIELD_TEXT, AT(tenant), .max = TENANT_MAX, .flags = FIELD_HIDDEN,
     .about = "The tenant in which to look for the name"},
    {"which", FIELD_CHOICE, AT(which), .choices = selections,
     .about = "For a range: failed, missing or all (failed)"},
    RANGE_FLAGS(AT(since_ms), AT(until_ms)),
    {"wait", FIELD_DURATION, AT(wait_ms), .max = 5 * MINUTE_MS, .flags = FIELD_HIDDEN,
     .about = "For one event: wait this long, and fail unless it completes"},
    REMOTE_FLAGS,
    {0},
};

static bool replay_event(struct remote *remote, const char *operand, const char *subscription,
                         int64_t wait_ms)
{
    g_autofree char *id = argument_id(operand, ID_EVENT, remote->problem);
    g_autoptr(GString) document = g_string_new("{");
    emit_text(document, "subscription", subscription);
    emit_close(document, '}');
    return id && remote_call(remote, "POST", document->str, "/v1/events/%s/replay", id) &&
           remote_await(remote, wait_ms);
}

/* The answer is a task, and will be that task once it has ended. */
static bool follow_task(struct remote *remote)
{
    g_autofree char *id = value_text(remote->answer, "id");
    g_autofree char *path = g_strconcat("/v1/tasks/", id, NULL);
    bool reached = true;
    for (gulong pause_ms = POLL_FIRST_MS;
         reached && text_is(value_at(remote->answer, "state"), "\"running\"");
         pause_ms = MIN(2 * pause_ms, POLL_MAX_MS)) {
        progress_show("Replaying", value_integer(remote->answer, "examined"), id);
        g_usleep(pause_ms * 1000);
        reached = remote_ask(remote, &(struct client_call){path, .patience_ms = MINUTE_MS});
    }
    progress_clear();
    return reached;
}

static bool replay_range(struct remote *remote, const char *subscription)
{
    g_autofree char *document = flags_document(replay_fields, remote->flags);
    if (!remote_call(remote, "POST", document, "/v1/subscriptions/%s/replay", subscription) ||
        !follow_task(remote))
        return false;
    int64_t queued = value_integer(remote->answer, "affected");
    if (remote->flags->json)
        output_json(remote->answer);
    else
        output_line("Queued %" PRId64 " deliver%s.", queued, queued == 1 ? "y" : "ies");
    return text_is(value_at(remote->answer, "state"), "\"completed\"") ||
           problem_set(remote->problem, STATUS_NEGATIVE, NULL, "The replay was cancelled.");
}

static bool replay(void *context, char *const *operands, struct problem *problem)
{
    const struct replay_flags *flags = context;
    if (operands[0] && (flags->which || flags->since_ms || flags->until_ms))
        return problem_set(problem, 422, NULL,
                           "--which, --since and --until are for a range; leave out the EVENT.");
    if (!operands[0] && (!flags->subscription || flags->wait_ms))
        return problem_set(problem, 422, NULL, "Give an EVENT%s.",
                           flags->wait_ms ? " to --wait for" : ", or a --subscription");
    g_auto(remote_t) remote = {context, .problem = problem};
    g_autofree char *subscription =
        flags->subscription ? remote_find_subscription(&remote, flags->subscription, flags->tenant)
                            : NULL;
    if (problem->status)
        return false;
    return operands[0] ? replay_event(&remote, operands[0], subscription, flags->wait_ms)
                       : replay_range(&remote, subscription);
}

const struct command replay_command = {
    .name = "replay",
    .operands = "[EVENT]",
    .summary = "Sends an event again, or a subscription's failed ones.",
    .details = "With no EVENT it replays a range, and ends when all of it is queued. The gateway "
               "goes on with that if the command is interrupted.",
    .examples = "postern replay evt_1a2d755f472000 --wait 5s\n"
                "postern replay --subscription billing --since 2h\n"
                "postern replay --subscription warehouse --which missing",
    .flags = replay_fields,
    .size = sizeof(struct replay_flags),
    .run = replay,
};
