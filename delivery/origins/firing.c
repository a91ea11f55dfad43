#include "delivery/origins/firing.h"

#include "core/emit.h"
#include "core/log.h"
#include "delivery/admission.h"
#include "delivery/cluster/cluster.h"
#include "delivery/origins/schedule.h"

struct firing {
    struct operation operation;
    int64_t id;
    int64_t revision; /* of the schedule whose timer fired */
    struct event *event;
};

/* All of the event that does not depend on the occurrence. */
static struct event *event_of(const struct schedule *schedule)
{
    struct event *event = event_new();
    event->tenant = g_strdup(schedule->origin.tenant);
    event->type = g_strdup(schedule->type);
    event->key = g_strdup(schedule->key);
    event->priority = schedule->priority;
    event->content_type = g_strdup("application/json");
    event_set_payload(event, span_of_text(schedule->payload));
    return event;
}

static void describe_occurrence(const struct schedule *schedule, struct event *event)
{
    g_autoptr(GString) out = g_string_new("{");
    emit_id(out, "schedule", ID_SCHEDULE, schedule->origin.id);
    emit_text(out, "name", schedule->origin.name);
    emit_time(out, "scheduled_at", schedule->last_ms);
    emit_close(out, '}');
    event_set_payload(event, (struct span){out->str, out->len});
}

static void publish(struct journal *journal, struct schedule *schedule, struct event *event)
{
    event->created_ms = journal->now_ms;
    event->deliver_ms = schedule->last_ms;
    event->expires_ms = schedule->ttl_ms ? journal->now_ms + schedule->ttl_ms : 0;
    if (!schedule->payload)
        describe_occurrence(schedule, event);
    journal_publish(journal, event);
    schedule->last_event = event->id;
}

static void firing_run(struct operation *operation)
{
    struct firing *firing = (struct firing *)operation;
    struct journal *journal = &operation->journal;
    struct problem *problem = &operation->answer.problem;
    g_autoptr(origin_t) origin =
        origin_load(operation->engine, &schedule_kind, journal->store, firing->id);
    struct schedule *schedule = (struct schedule *)origin;
    /* Whatever changed it meanwhile sets a timer of its own. */
    if (!origin || origin->revision != firing->revision)
        return;
    if (!schedule_prepare(schedule, problem)) {
        char id[ID_TEXT_SIZE];
        log_error("Schedule %s cannot run: %s", id_format(ID_SCHEDULE, origin->id, id),
                  problem->detail);
        problem->retry_after_s = 60;
        return;
    }
    if (schedule_advance(schedule, journal->now_ms))
        publish(journal, schedule, firing->event);
    origin_save(origin, journal->store);
}

static void firing_clear(struct operation *operation)
{
    struct firing *firing = (struct firing *)operation;
    event_unref(firing->event);
}

/* Every firing ends here, also one that was refused or did not commit. */
static void retry_unless_moved(void *operation, struct answer *answer)
{
    const struct firing *firing = operation;
    struct engine *engine = firing->operation.engine;
    struct schedule *schedule = (struct schedule *)origins_get(engine, firing->id);
    if (schedule && schedule->origin.revision == firing->revision)
        timer_after(engine->loop, &schedule->timer,
                    CLAMP(answer->problem.retry_after_s, 1, 60) * SECOND_MS);
    answer_clear(answer);
}

static void on_due(struct timer *timer)
{
    static const struct operation_kind kind = {sizeof(struct firing), ON_WRITER_BACKGROUND,
                                               firing_run, .clear = firing_clear};
    const struct schedule *schedule = OWNER(timer, struct schedule, timer);
    struct engine *engine = schedule->origin.engine;
    if (!cluster_holds(engine, schedule->origin.id)) {
        timer_after(engine->loop, timer, HEARTBEAT_MS);
        return;
    }
    struct firing *firing = operation_new(engine, &kind, retry_unless_moved, NULL);
    firing->operation.caller = firing;
    firing->id = schedule->origin.id;
    firing->revision = schedule->origin.revision;
    firing->event = event_of(schedule);
    admission_submit(engine->admission, &firing->operation, &firing->event, 1);
}

void firing_start(struct origin *origin)
{
    struct schedule *schedule = (struct schedule *)origin;
    schedule->timer.fire = on_due;
    if (schedule->state == SCHEDULE_ACTIVE)
        timer_at_wall(origin->engine->loop, &schedule->timer, schedule->next_ms);
}

void firing_stop(struct origin *origin)
{
    timer_stop(&((struct schedule *)origin)->timer);
}
