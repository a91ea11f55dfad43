#include "openapi/chapter.h"

static const struct entry entries[] = {
    {"POST /v1/subscriptions/{subscription_id}/pull", "pullDeliveries", "Pull deliveries",
     "For a subscription with no `url`. Each is leased to you: report on it before its "
     "`deadline`, or it is retried.",
     MAY_SEND("Pull", "{\"max\": 10}"), GIVES(200, "Leases"), .refusals = {409}},
    {"POST /v1/completions/{receipt}", "reportOnDelivery", "Report on a delivery",
     "This is a delivery's completion URL. Knowing it is the permission to call it.",
     SENDS("Report", "{\"status\": \"completed\", \"result\": {\"ok\": true}}"),
     GIVES(200, "Receipt"), .refusals = {409}},
    {"POST /v1/completions", "reportOnDeliveries", "Report on many deliveries",
     "A report that comes too late has an `error`, and the others still count.",
     SENDS("Reports", "{\"data\": [{\"completion_url\": \"…\", \"status\": \"completed\"}]}"),
     GIVES(200, "Receipts")},
    {0},
};

static const struct schema schemas[] = {
    {"Lease", "a pulled delivery",
     .members = MEMBERS({"event", "EventWithPayload", "in the subscription's format"},
                        {"attempt", "integer", "from 1"},
                        {"collapsed?", "integer", "how many other events it stands for"},
                        {"deadline", "time", "when the lease ends"},
                        {"completion_url", "string", "where to report"})},
    {"Leases", .members = MEMBERS({"data", "Lease[]", "empty if none came in time"})},
    {"Report", "how the work stands; `working` renews the deadline",
     .members = MEMBERS({"result?", "any", "kept with the delivery, as its result or progress"})},
    {"AddressedReport", .bases = {"Report"},
     .members = MEMBERS({"completion_url", "string", "the delivery's"})},
    {"Reports", .members = MEMBERS({"data", "AddressedReport[]", "up to 1,000"})},
    {"Receipt", "what came of a report",
     .members = MEMBERS({"event", "string", "the event's id"},
                        {"state", "DeliveryState?", "the delivery's, if it is still on record"},
                        {"error?", "string", "why the report was not taken"})},
    {"Receipts", .members = MEMBERS({"data", "Receipt[]", "in the order of the reports"})},
    {0},
};

const struct chapter lifecycles_chapter = {
    "Pulling and reporting", "For subscribers that fetch their work, or finish it later", entries,
    schemas};
