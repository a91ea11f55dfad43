#include "delivery/origins/schedule.h"

#include "core/emit.h"
#include "core/units.h"
#include "core/zone.h"
#include "delivery/origins/firing.h"
#include "subscriptions/event_type.h"

#include <string.h>

#define AT(member) offsetof(struct schedule, member)

/* An occurrence is missed once it is this late, so that a restart or a stall loses none. */
#define MISSED_AFTER_MS MINUTE_MS
#define CATCH_UP_MAX_MS (7 * DAY_MS)

static const char *const schedule_state_names[] = {"active", "paused", NULL};
static const char *const catch_up_names[] = {"latest", "all", "none", NULL};

static void payload_clear(void *slot)
{
    g_clear_pointer((char **)slot, g_free);
}

/* It comes, and is stored, as a string that holds JSON. A tree would rewrite it. */
static bool payload_parse(void *slot, const json_t *value, const char *name G_GNUC_UNUSED,
                          struct problem *problem G_GNUC_UNUSED)
{
    payload_clear(slot);
    *(char **)slot = g_strdup(json_string_value(value));
    return true;
}

static void payload_emit(GString *out, const char *name, const void *slot, enum audience audience)
{
    const char *payload = *(char *const *)slot;
    if (payload && audience == FOR_USER)
        emit_raw(out, name, payload, strlen(payload));
    else
        emit_text(out, name, payload);
}

static const struct field_custom payload_field = {payload_parse, payload_emit, payload_clear,
                                                  .shape = "any"};

const struct field schedule_fields[] = {
    ORIGIN_HEAD_FIELDS(ID_SCHEDULE),
    {"name", FIELD_TEXT, AT(origin.name), .max = 128, .about = "unique in its tenant"},
    {"cron", FIELD_TEXT, AT(expression), .max = 1024, .flags = FIELD_REQUIRED,
     .about = "say when, as in \"30 9 * * MON-FRI\""},
    {"time_zone", FIELD_TEXT, AT(zone_name), "UTC", .max = 64,
     .about = "an IANA name, such as Europe/Berlin"},
    {"state", FIELD_CHOICE, AT(state), "active", .choices = schedule_state_names,
     .about = "a paused schedule publishes nothing"},
    {"catch_up", FIELD_CHOICE, AT(catch_up), "latest", .choices = catch_up_names,
     .about = "which missed occurrences to publish"},
    {"type", FIELD_TEXT, AT(type), .max = TYPE_MAX, .flags = FIELD_REQUIRED, .check = type_check,
     .about = "the type of its events, such as report.due"},
    {"key", FIELD_TEXT, AT(key), .max = KEY_MAX, .about = "the key of its events"},
    {"priority", FIELD_CHOICE, AT(priority), "normal", .choices = priority_names,
     .about = "the priority of its events"},
    {"ttl", FIELD_DURATION, AT(ttl_ms), .min = 1, .max = 366 * DAY_MS,
     .about = "how long each event is worth delivering"},
    {"payload", FIELD_CUSTOM, AT(payload), .custom = &payload_field,
     .about = "any JSON, sent as it is written"},
    {"next_at", FIELD_TIME, AT(next_ms), .flags = FIELD_KEPT, .about = "its next occurrence"},
    {"last_at", FIELD_TIME, AT(last_ms), .flags = FIELD_KEPT,
     .about = "the last occurrence that it published"},
    {"last_event", FIELD_ID, AT(last_event), .flags = FIELD_KEPT, .prefix = ID_EVENT,
     .about = "the event of that occurrence"},
    ORIGIN_TAIL_FIELDS,
    {0},
};

bool schedule_prepare(struct schedule *schedule, struct problem *problem)
{
    if (!schedule->zone)
        schedule->zone = zone_load(schedule->zone_name);
    if (!schedule->zone)
        return problem_set(problem, 422, "time_zone",
                           "time_zone %s is not in this system's tzdata. Give an IANA name, such "
                           "as Europe/Berlin or UTC.",
                           schedule->zone_name);
    return cron_parse(schedule->expression, &schedule->cron, problem);
}

static int64_t next_after(const struct schedule *schedule, int64_t after_ms)
{
    return cron_next(&schedule->cron, schedule->zone, after_ms);
}

/* The first occurrence that is still to be published. */
static int64_t first_wanted(const struct schedule *schedule, int64_t now_ms)
{
    int64_t next_ms = schedule->next_ms;
    int64_t patience_ms = schedule->catch_up == CATCH_UP_ALL ? CATCH_UP_MAX_MS : MISSED_AFTER_MS;
    if (now_ms - next_ms < patience_ms)
        return next_ms;
    int64_t timely_ms = next_after(schedule, now_ms - patience_ms);
    if (schedule->catch_up == CATCH_UP_NONE)
        return timely_ms;
    int64_t latest_ms = cron_latest(&schedule->cron, schedule->zone, next_ms, now_ms);
    return schedule->catch_up == CATCH_UP_ALL ? MIN(timely_ms, latest_ms) : latest_ms;
}

int64_t schedule_advance(struct schedule *schedule, int64_t now_ms)
{
    schedule->next_ms = first_wanted(schedule, now_ms);
    if (schedule->next_ms > now_ms)
        return 0;
    schedule->last_ms = schedule->next_ms;
    schedule->next_ms = next_after(schedule, schedule->last_ms);
    return schedule->last_ms;
}

static bool check_event(const struct schedule *schedule, struct problem *problem)
{
    if (g_str_has_prefix(schedule->type, OWN_TYPE_PREFIX))
        return problem_set(problem, 422, "type",
                           "type cannot start with \"" OWN_TYPE_PREFIX "\", which is kept for the "
                           "gateway's own notices.");
    char limit[UNIT_TEXT_SIZE];
    int64_t payload_max = schedule->origin.engine->options.payload_max;
    return (int64_t)span_of_text(schedule->payload).size <= payload_max ||
           problem_set(problem, 413, "payload",
                       "payload is larger than the limit of %s, which --max-payload sets.",
                       size_format(payload_max, limit));
}

bool schedule_check_catalogue(struct store *store, const struct origin *origin,
                              const struct origin *before, struct problem *problem)
{
    if (origin->kind != &schedule_kind || !origin->engine->options.require_event_types)
        return true;
    const char *name = ((const struct schedule *)origin)->type;
    g_auto(event_type_t) type = {0};
    return (before && strcmp(((const struct schedule *)before)->type, name) == 0) ||
           (event_type_load(store, name, &type) && !type.archived) ||
           event_type_refuse(name, problem);
}

static bool settle(struct origin *origin, const struct origin *earlier, int64_t now_ms,
                   struct problem *problem)
{
    struct schedule *schedule = (struct schedule *)origin;
    const struct schedule *before = (const struct schedule *)earlier;
    if (!schedule_prepare(schedule, problem) || !check_event(schedule, problem))
        return false;
    g_autofree char *written = schedule->zone_name;
    schedule->zone_name = zone_find(written);

    /* Any other change leaves an occurrence that is due in place. */
    bool retimed = !before || before->state != schedule->state ||
                   strcmp(before->expression, schedule->expression) != 0 ||
                   g_strcmp0(before->zone_name, schedule->zone_name) != 0;
    if (schedule->state == SCHEDULE_PAUSED)
        schedule->next_ms = 0;
    else if (retimed)
        schedule->next_ms = next_after(schedule, MAX(now_ms, schedule->last_ms));
    return true;
}

static void clear(struct origin *origin)
{
    g_clear_pointer(&((struct schedule *)origin)->zone, zone_release);
}

const struct origin_kind schedule_kind = {
    .noun = "schedule",
    .prefix = ID_SCHEDULE,
    .resource = RESOURCE_SCHEDULE,
    .size = sizeof(struct schedule),
    .fields = schedule_fields,
    .verbatim = "payload",
    .settle = settle,
    .start = firing_start,
    .stop = firing_stop,
    .clear = clear,
};
