#include "delivery/origins/schedule.h"
#include "delivery/origins/source.h"
#include "openapi/chapter.h"

static const struct entry entries[] = {
    {"POST /v1/sources", "createSource", "Add a source",
     "Give its `url` to the other service. A tenant's token gets a random ending on the name.",
     SENDS("SourceInput", "{\"name\": \"github\", \"provider\": \"github\", \"secret\": \"…\"}"),
     GIVES(201, "Source"), .refusals = {409}},
    {"GET /v1/sources", "listSources", "List sources", GIVES(200, "SourcePage")},
    {"GET /v1/sources/{source_id}", "getSource", "Read a source", GIVES(200, "Source")},
    {"PATCH /v1/sources/{source_id}", "updateSource", "Change a source",
     SENDS("SourcePatch", "{\"tolerance\": \"10m\"}"), GIVES(200, "Source"), .refusals = {409}},
    {"DELETE /v1/sources/{source_id}", "deleteSource", "Delete a source", GIVES_NOTHING},
    {"POST /in/{source_name}", "receiveWebhook", "Take another service's webhook",
     "The provider's signature or token is the credential. A redelivery makes no second event.",
     .takes = {{"any", .example = "{\"action\": \"opened\"}"}, {"bytes", .media = "*/*"}},
     .gives = {{200, {{.shape = "Reception"}}, .about = "it is stored; Slack gets no body"}},
     .refusals = {401, 429, 508}},
    {"POST /v1/schedules", "createSchedule", "Add a schedule",
     SENDS("ScheduleInput", "{\"cron\": \"30 9 * * MON-FRI\", \"type\": \"report.due\"}"),
     GIVES(201, "Schedule"), .refusals = {409}},
    {"GET /v1/schedules", "listSchedules", "List schedules", GIVES(200, "SchedulePage")},
    {"GET /v1/schedules/{schedule_id}", "getSchedule", "Read a schedule", GIVES(200, "Schedule")},
    {"PATCH /v1/schedules/{schedule_id}", "updateSchedule", "Change a schedule",
     SENDS("SchedulePatch", "{\"state\": \"paused\"}"), GIVES(200, "Schedule"), .refusals = {409}},
    {"DELETE /v1/schedules/{schedule_id}", "deleteSchedule", "Delete a schedule", GIVES_NOTHING},
    {0},
};

static const struct schema schemas[] = {
    {"Source", "a URL for another service's webhooks", .fields = source_fields,
     .always = "id created_at updated_at", .paging = paging},
    {"Reception",
     .members = MEMBERS({"id?", "string", "the event's id"},
                        {"duplicate?", "boolean", "whether it had come before"},
                        {"challenge?", "string?", "alone, in answer to Slack's check of the URL"})},
    {"Schedule", "publishes an event at set times", .fields = schedule_fields,
     .always = "id created_at updated_at", .paging = paging},
    {0},
};

const struct chapter origins_chapter = {
    "Sources and schedules", "Events from other services, and from the clock", entries, schemas};
