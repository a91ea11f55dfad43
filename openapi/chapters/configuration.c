#include "openapi/chapter.h"
#include "subscriptions/event_type.h"

static const struct entry entries[] = {
    {"POST /v1/event-types", "createEventType", "Add a type to the catalogue",
     SENDS("EventTypeInput", "{\"name\": \"invoice.paid\", \"description\": \"An invoice is paid "
                             "in full.\", \"example\": {\"invoice\": 1042}}"),
     GIVES(201, "EventType"), .refusals = {409}},
    {"GET /v1/event-types", "listEventTypes", "List the catalogue", "In order of name.",
     GIVES(200, "EventTypePage")},
    {"GET /v1/event-types/{type_name}", "getEventType", "Read an event type",
     GIVES(200, "EventType")},
    {"PATCH /v1/event-types/{type_name}", "updateEventType", "Change an event type",
     SENDS("EventTypePatch", "{\"deprecated\": true}"), GIVES(200, "EventType")},
    {"DELETE /v1/event-types/{type_name}", "deleteEventType", "Delete an event type",
     GIVES_NOTHING},
    {"POST /v1/configuration", "applyConfiguration", "Apply a configuration",
     "Makes the gateway match it, wholly or not at all. This is what `postern apply` sends.",
     SENDS("Configuration", "{\"name\": \"billing\", \"subscriptions\": [{\"name\": \"ledger\", "
                            "\"url\": \"https://example.com/hooks\"}]}"),
     GIVES(200, "Plan")},
    {"GET /v1/configuration", "dumpConfiguration", "Write out the configuration",
     "Fields that have their defaults are left out.", GIVES(200, "Configuration")},
    {0},
};

static const struct property step_members[] = {
    {"action", "PlanAction", "what is done"},
    {"kind", "string", "to what, such as `subscription`"},
    {"tenant", "string?", "its tenant"},
    {"name", "string", "its name"},
    {"id", "string?", "its id, if it has one yet"},
    {"entry", "string?", "its place in the configuration, as in `subscriptions[2]`"},
    {"fields", "FieldChange[]", "in an update, what changes"},
    {0},
};

static const struct schema schemas[] = {
    {"EventType", "an entry in the catalogue", .fields = event_type_fields,
     .always = "created_at updated_at", .paging = paging},
    {"NamedFallback",
     .members = MEMBERS({"subscription", "string", "the name of the one that then gets the event"},
                        {"tenant?", "string", "`*`, if that one is for every tenant"},
                        {"after?", "Duration", "how long a delivery may stay unfinished"})},
    {"ConfiguredSubscription", .bases = {"SubscriptionInput"},
     .members = MEMBERS({"name", "string", "what identifies it within its tenant"},
                        {"fallback?", "string|NamedFallback", "another subscription, by name"},
                        {"overlap?", "Duration", "with a new secret, how long the old one signs"})},
    {"Configuration", "what a gateway is to have",
     .members = MEMBERS({"name?", "string", "tells what it made from what others made"},
                        {"tenants?", "TenantInput[]", "known by id"},
                        {"event_types?", "EventTypeInput[]", "known by name"},
                        {"subscriptions?", "ConfiguredSubscription[]", "known by tenant and name"},
                        {"sources?", "SourceInput[]", "known by name"},
                        {"schedules?", "ScheduleInput[]", "known by tenant and name"})},
    {"PlanAction", .choices = CHOICES("create", "update", "delete", "adopt", "leave")},
    {"FieldChange", .members = MEMBERS({"field", "string", "as in `retry.max_age`"},
                                       {"from", "any", "its value before; secrets are masked"},
                                       {"to", "any", "its value after"})},
    {"PlanStep", .members = step_members},
    {"Plan", "what was changed, or would be",
     .members = MEMBERS({"name", "string", "the configuration's"},
                        {"dry_run", "boolean", "if true, nothing was changed"},
                        {"changes", "PlanStep[]", "what is made, changed or deleted"},
                        {"left_over", "PlanStep[]", "what `prune` would delete"},
                        {"unchanged", "integer", "how many entries matched already"})},
    {0},
};

const struct chapter configuration_chapter = {
    "Configuration", "The catalogue of event types, and everything at once from one document",
    entries, schemas};
