#include "openapi/chapter.h"

#define ALL "/api/v1/app/{app_id}/endpoint"
#define ONE ALL "/{endpoint_id}"
#define AN_ENDPOINT "{\"url\": \"https://example.com/hooks\", \"filterTypes\": [\"user.created\"]}"
#define A_RANGE "{\"since\": \"2025-01-01T00:00:00Z\"}"
#define SOME_HEADERS "{\"headers\": {\"X-Region\": \"eu\"}}"

static const struct entry entries[] = {
    {"POST " ALL, "svixCreateEndpoint", "Add an endpoint",
     "Its deliveries have both the `svix-*` and the `webhook-*` headers.",
     SENDS("SvixEndpointInput", AN_ENDPOINT), .headers = svix_repeat_headers,
     GIVES(201, "SvixEndpoint"), .refusals = {409}},
    {"GET " ALL, "svixListEndpoints", "List endpoints", GIVES(200, "SvixEndpointPage")},
    {"GET " ONE, "svixGetEndpoint", "Read an endpoint", GIVES(200, "SvixEndpoint")},
    {"PUT " ONE, "svixPutEndpoint", "Add or replace an endpoint",
     SENDS("SvixEndpointInput", AN_ENDPOINT), GIVES_EITHER("SvixEndpoint"), .refusals = {409}},
    {"PATCH " ONE, "svixPatchEndpoint", "Change an endpoint",
     SENDS("SvixEndpointPatch", "{\"description\": \"Billing\"}"), GIVES(200, "SvixEndpoint"),
     .refusals = {409}},
    {"DELETE " ONE, "svixDeleteEndpoint", "Delete an endpoint", GIVES_NOTHING},
    {"GET " ONE "/secret", "svixGetSecret", "Read the signing secret", GIVES(200, "SvixSecret")},
    {"POST " ONE "/secret/rotate", "svixRotateSecret", "Replace the signing secret",
     MAY_SEND("SvixRotation", "{}"), .headers = svix_repeat_headers, GIVES_NOTHING,
     .refusals = {409}},
    {"GET " ONE "/headers", "svixGetHeaders", "Read an endpoint's headers",
     GIVES(200, "SvixHeaders")},
    {"PUT " ONE "/headers", "svixPutHeaders", "Replace an endpoint's headers",
     SENDS("SvixHeadersInput", SOME_HEADERS), GIVES_NOTHING},
    {"PATCH " ONE "/headers", "svixPatchHeaders", "Change some of an endpoint's headers",
     SENDS("SvixHeadersPatch", SOME_HEADERS), GIVES_NOTHING},
    {"GET " ONE "/stats", "svixGetEndpointStats", "Count an endpoint's messages",
     GIVES(200, "SvixStats")},
    {"POST " ONE "/recover", "svixRecover", "Send failed messages again",
     SENDS("SvixRange", A_RANGE), .headers = svix_repeat_headers, GIVES(202, "SvixTask"),
     .refusals = {409, 429}},
    {"POST " ONE "/replay-missing", "svixReplayMissing", "Send the messages that it never got",
     SENDS("SvixRange", A_RANGE), .headers = svix_repeat_headers, GIVES(202, "SvixTask"),
     .refusals = {409, 429}},
    {"POST " ONE "/send-example", "svixSendExample", "Send an event type's example",
     SENDS("SvixExample", "{\"eventType\": \"user.created\"}"), .headers = svix_repeat_headers,
     GIVES(202, "SvixMessage"), .refusals = {429}},
    {0},
};

static const struct property endpoint_members[] = {
    {"id", "string", "`ep_…`, with the digits of the subscription's id"},
    {"uid", "string?", "your own name for it"},
    {"url", "string", "where messages go; empty for a pull subscription"},
    {"description", "string", "for people to read"},
    {"disabled", "boolean", "whether its messages fail at once"},
    {"eventTypes", "string[]?", "the only types to send, or null for all"},
    {"filterTypes", "string[]?", "the older name of eventTypes"},
    {"channels", "string[]?", "it gets only the messages that name one of these"},
    {"throttleRate", "integer?", "the most requests to send in a second"},
    {"rateLimit", "integer?", "the older name of throttleRate"},
    {"metadata", "string{}", "strings for your own use"},
    {"version", "integer", "always 1"},
    {"createdAt", "time", "when it was made"},
    {"updatedAt", "time", "when it was last changed"},
    {0},
};

static const struct schema schemas[] = {
    {"SvixEndpoint", "a subscription", .members = endpoint_members, .paging = svix_paging},
    {"SvixSecret", .members = MEMBERS({"key", "string", "`whsec_…`, or for Ed25519 `whpk_…`"})},
    {"SvixHeaders", .members = MEMBERS({"headers", "string{}", "those that may be shown"},
                                       {"sensitive", "string[]", "the names of the others"})},
    {"SvixHeadersInput",
     .members = MEMBERS({"headers", "string{}", "names and values to send with each request"})},
    {"SvixStats", "counts of messages",
     .members = MEMBERS({"success", "integer", "delivered"},
                        {"pending", "integer", "not tried yet"}, {"fail", "integer", "given up on"},
                        {"sending", "integer", "being retried, or awaiting a report"},
                        {"canceled", "integer", "cancelled"})},
    {"SvixTask", "work in the background",
     .members = MEMBERS({"id", "string", "follow it at `/v1/tasks/{task_id}`"},
                        {"status", "string", "always `running`"},
                        {"task", "string", "`endpoint.recover` or `endpoint.replay`"},
                        {"updatedAt", "time", "when it began"})},
    {0},
};

const struct chapter svix_endpoints_chapter = {"Svix endpoints", "Svix's API for subscriptions",
                                               entries, schemas};
