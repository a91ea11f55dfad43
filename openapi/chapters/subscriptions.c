#include "delivery/tasks.h"
#include "openapi/chapter.h"
#include "subscriptions/subscription.h"

#define ONE "/v1/subscriptions/{subscription_id}"

static const struct entry entries[] = {
    {"POST /v1/subscriptions", "createSubscription", "Subscribe",
     "With a `url`, events are pushed to it. With none, consumers pull them.",
     SENDS("SubscriptionInput",
           "{\"url\": \"https://example.com/hooks\", \"types\": [\"invoice.*\"]}"),
     GIVES(201, "NewSubscription"), .refusals = {409}},
    {"GET /v1/subscriptions", "listSubscriptions", "List subscriptions", "Oldest first.",
     GIVES(200, "SubscriptionPage")},
    {"POST /v1/subscriptions/preview", "previewSubscription", "Try a filter or template",
     "Says whether a subscription with these fields would get an event, and with what body. "
     "Nothing is stored or sent.",
     SENDS(
         "PreviewInput",
         "{\"filter\": {\"amount\": {\"$gte\": 100}}, \"format\": \"template\", "
         "\"template\": {\"text\": \"Paid {{payload.amount}}\"}, \"payload\": {\"amount\": 120}}"),
     GIVES(200, "Preview"), .refusals = {404, 410}},
    {"GET " ONE, "getSubscription", "Read a subscription", GIVES(200, "Subscription")},
    {"PATCH " ONE, "updateSubscription", "Change a subscription",
     "`retry` and `batch` are merged member by member. `types` and `headers` are replaced whole.",
     SENDS("SubscriptionPatch", "{\"timeout\": \"30s\"}"), GIVES(200, "Subscription"),
     .refusals = {409}},
    {"DELETE " ONE, "deleteSubscription", "Delete a subscription",
     "What it was still owed is cancelled.", GIVES_NOTHING},
    {"GET " ONE "/secret", "getSecret", "Read the signing secret", GIVES(200, "Secret")},
    {"POST " ONE "/secret/rotate", "rotateSecret", "Replace the signing secret",
     "During the overlap, each delivery is signed with both.",
     MAY_SEND("Rotation", "{\"overlap\": \"24h\"}"), GIVES(200, "Secret"), .refusals = {409}},
    {"GET " ONE "/deliveries", "listDeliveries", "Search a subscription's deliveries",
     GIVES(200, "ListedDeliveryPage")},
    {"POST " ONE "/test", "testSubscription", "Send a test event",
     "It goes to this subscription alone, whatever its types and filter.",
     MAY_SEND("TestEvent", "{\"payload\": {\"hello\": \"world\"}}"), GIVES(202, "Event"),
     .refusals = {429}},
    {"POST " ONE "/replay", "replaySubscription", "Send a range of events again",
     "The work goes on in the background, as a task.",
     MAY_SEND("Replay", "{\"which\": \"failed\"}"), GIVES(202, "Task"), .refusals = {409, 429}},
    {"GET /v1/tasks/{task_id}", "getTask", "Follow a task", GIVES(200, "Task")},
    {"POST /v1/tasks/{task_id}/cancel", "cancelTask", "Stop a replay", GIVES(200, "Task"),
     .refusals = {409}},
    {0},
};

static const struct schema schemas[] = {
    {"Subscription", "who wants which events, and how", .fields = subscription_fields,
     .always = "id created_at updated_at", .paging = paging},
    {"NewSubscription",
     "a subscription, with its secret",
     {"Subscription"},
     .members = MEMBERS({"secret", "string", "what signs its deliveries"})},
    {"Secret", .members = MEMBERS({"secret", "string", "`whsec_…`, or `whsk_…` for Ed25519"},
                                  {"public_key?", "string", "with Ed25519: `whpk_…`"})},
    {"PreviewInput", "a subscription's fields, and either `event` or `payload`",
     .bases = {"SubscriptionPatch"}},
    {"Preview",
     "what a subscription would do with an event",
     {"Judgement"},
     .members = MEMBERS({"body", "any", "what would be sent; null if that is the payload itself"},
                        {"error", "string?", "why the body could not be made"})},
    {"TestEvent", .members = MEMBERS({"payload?", "any", "`{\"test\":true}`, if left out"})},
    {"ListedDelivery",
     "a delivery, with its event's type and time",
     {"Delivery"},
     .members = MEMBERS({"type", "string", "the event's type"},
                        {"created_at", "time", "when the event was accepted"}),
     .paging = paging},
    {"Task", "work in the background", .fields = task_fields, .always = "id created_at"},
    {0},
};

const struct chapter subscriptions_chapter = {"Subscriptions", "Who gets which events, and how",
                                              entries, schemas};
