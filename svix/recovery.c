/* Stepping in: resending, recovering, sending examples and erasing payloads. */
#include "admin/actions.h"
#include "admin/call.h"
#include "core/emit.h"
#include "core/json.h"
#include "subscriptions/event_type.h"
#include "svix/ask.h"
#include "svix/svix.h"
#include "svix/view.h"

static void resend_run(struct ask *ask)
{
    if (call_require_payload(&ask->operation, ask->message) &&
        action_replay(&ask->operation, ask->message, ask->endpoint))
        g_string_append(ask_answer(ask, 202), "{}");
}

static void expunge_run(struct ask *ask)
{
    action_erase_payload(&ask->operation, ask->message);
}

static const struct field range_fields[] = {
    {"since", FIELD_TIME, offsetof(struct task, since_ms), .flags = FIELD_REQUIRED,
     .about = "give the time of the oldest message to send again"},
    {"until", FIELD_TIME, offsetof(struct task, until_ms),
     .about = "only messages before this time"},
    {0},
};

static void replay(struct ask *ask, enum replay_which which, const char *name)
{
    struct task *task = ask->input;
    task->which = which;
    if (task->until_ms && task->until_ms < task->since_ms)
        problem_set(ask->problem, 422, "until", "until is before since.");
    if (ask->problem->status || !action_replay_range(&ask->operation, ask->endpoint, task))
        return;
    GString *out = ask_answer(ask, 202);
    emit_open(out, NULL, '{');
    emit_id(out, "id", ID_TASK, task->id);
    emit_text(out, "status", "running");
    emit_text(out, "task", name);
    emit_time(out, "updatedAt", task->created_ms);
    emit_close(out, '}');
}

static void recover_run(struct ask *ask)
{
    replay(ask, REPLAY_FAILED, "endpoint.recover");
}

static void replay_missing_run(struct ask *ask)
{
    replay(ask, REPLAY_MISSING, "endpoint.replay");
}

struct example_in {
    char *type;
    int64_t index;
};

static const struct field example_fields[] = {
    {"eventType", FIELD_TEXT, offsetof(struct example_in, type), .max = TYPE_MAX,
     .flags = FIELD_REQUIRED, .check = type_check, .about = "name a type in the catalogue"},
    {"exampleIndex", FIELD_INTEGER, offsetof(struct example_in, index), "0", .max = 1000,
     .about = "which of its schema's examples"},
    {0},
};

/* One of the schema's examples or, if it lists none, its only one or the catalogue's own. */
static struct span example_of(const struct event_type *type, int64_t index)
{
    struct span schema = span_of_text(type->schema ? type->schema : "{}");
    struct span examples = json_member(schema, "examples"), example = {0};
    if (!examples.data || examples.data[0] != '[')
        return type->example ? span_of_text(type->example) : json_member(schema, "example");
    while (json_next_element(examples, &example))
        if (index-- == 0)
            return example;
    return (struct span){0};
}

static void example_run(struct ask *ask)
{
    const struct example_in *input = ask->input;
    g_auto(event_type_t) type = {0};
    if (!event_type_load(ask->store, input->type, &type)) {
        ask_refuse_missing(ask->problem, "event type");
        return;
    }
    struct span example = example_of(&type, input->index);
    if (!example.data) {
        problem_set(ask->problem, 400, "eventType",
                    "This event type has no such example. Add one to \"examples\" in its schema.");
        return;
    }
    ask->message->type = g_strdup(type.name);
    event_set_payload(ask->message, example);
    action_test(&ask->operation, ask->endpoint, ask->message);

    GString *out = ask_answer(ask, 202);
    emit_open(out, NULL, '{');
    svix_view_message(out, ask->message, true);
    emit_close(out, '}');
}

ASK_HANDLER(resend, ASK_ON(ON_WRITER), resend_run, {PART_APPLICATION, PART_MESSAGE, PART_ENDPOINT},
            .remembered_as = "resend")
ASK_HANDLER(expunge, ASK_ON(ON_WRITER, .after = action_erase_after), expunge_run,
            .path = {PART_PUBLISHER, PART_MESSAGE})
ASK_HANDLER(recover, ASK_ON(ON_WRITER), recover_run, {PART_APPLICATION, PART_ENDPOINT},
            ASK_BODY(range_fields, struct task), .remembered_as = "recover")
ASK_HANDLER(replay_missing, ASK_ON(ON_WRITER), replay_missing_run,
            {PART_APPLICATION, PART_ENDPOINT}, ASK_BODY(range_fields, struct task),
            .remembered_as = "replay")
ASK_HANDLER(send_example, ASK_ON(ON_WRITER), example_run, {PART_APPLICATION, PART_ENDPOINT},
            ASK_BODY(example_fields, struct example_in), .tests = true, .remembered_as = "example")

const struct route svix_recovery_routes[] = {
    {"POST", "/api/v1/app/{}/msg/{}/endpoint/{}/resend", ASKS(resend), .open_to = TO_PORTAL},
    {"DELETE", "/api/v1/app/{}/msg/{}/content", ASKS(expunge), .open_to = TO_TENANT},
    {"POST", "/api/v1/app/{}/endpoint/{}/recover", ASKS(recover), .open_to = TO_PORTAL},
    {"POST", "/api/v1/app/{}/endpoint/{}/replay-missing", ASKS(replay_missing),
     .open_to = TO_PORTAL},
    {"POST", "/api/v1/app/{}/endpoint/{}/send-example", ASKS(send_example), .open_to = TO_PORTAL},
    {0},
};
