#include "openapi/chapter.h"

/* clang-format off */
#define SIGNED_HEADERS                                                                             \
    {"webhook-id", "string", "the event's or batch's id, the same on each attempt: drop repeats"}, \
    {"webhook-timestamp", "integer", "when this attempt began, in seconds since 1970"},            \
    {"webhook-signature", "string",                                                                \
     "Standard Webhooks signatures, `v1,…` or `v1a,…`, with spaces between them"},                 \
    {"svix-id?", "string", "with `svix_headers`: the same as `webhook-id`"},                       \
    {"svix-timestamp?", "integer", "with `svix_headers`: the same as `webhook-timestamp`"},        \
    {"svix-signature?", "string", "with `svix_headers`: the same as `webhook-signature`"},         \
    {"postern-attempt", "integer", "from 1"},                                                      \
    {"postern-hops", "integer", "the gateways that it has been through, including this one"}
#define ANSWERS                                                                                    \
    .gives = {{200, .about = "any 2xx completes it; other statuses are retried, except 410"},      \
              {202, .about = "with completion `async`: a report will follow"}}
/* clang-format on */

static const struct property headers[] = {
    SIGNED_HEADERS,
    {"postern-event-type", "string", "the event's type"},
    {"postern-completion-url?", "string", "with completion `async`: where to report"},
    {"postern-collapsed?", "integer", "how many other events it stands for"},
    {"postern-test?", "boolean", "true for a test event"},
    {"traceparent?", "string", "the producer's trace"},
    {"tracestate?", "string", "the rest of that trace"},
    {0},
};

static const struct property batch_headers[] = {
    SIGNED_HEADERS,
    {"postern-batch-size", "integer", "how many events it has"},
    {0},
};

static const struct entry entries[] = {
    {"POST", "delivery", "A delivery",
     "With format `raw`, the body and its content type are the producer's, byte for byte. With "
     "`template` or `slack`, it is the JSON that the template makes.",
     .takes = {{"bytes", .media = "*/*"}}, .headers = headers, ANSWERS},
    {"POST", "envelopeDelivery", "A delivery in an envelope", "With format `envelope`.",
     .takes = {{.shape = "Envelope"}}, .headers = headers, ANSWERS},
    {"POST", "changesDelivery", "A delivery of changes",
     "With format `changes`: how the payload differs from the last one with the same key.",
     .takes = {{.shape = "Changes"}}, .headers = headers, ANSWERS},
    {"POST", "cloudEventDelivery", "A delivery as a CloudEvent",
     "With format `cloudevents`. In binary mode it is like a raw delivery, with `ce-` headers.",
     .takes = {{"CloudEvent", .media = "application/cloudevents+json"}}, .headers = headers,
     ANSWERS},
    {"POST", "batchDelivery", "A batch",
     "With `batch`. Each row is an envelope, unless the format makes it something else. Every "
     "retry has the same rows and id.",
     .takes = {{"Envelope", .media = "application/x-ndjson"},
               {.shape = "Envelope[]"},
               {"CloudEvent[]", .media = "application/cloudevents-batch+json"}},
     .headers = batch_headers,
     .gives = {{200, .about = "any 2xx completes every event; one in `split_on` halves it"}}},
    {0},
};

static const struct schema schemas[] = {
    {"Envelope",
     "an event and its payload, as they are sent",
     {"EventWithPayload"},
     .members = MEMBERS({"collapsed?", "integer", "how many other events it stands for"})},
    {"Changes", "the difference between two statuses of one thing",
     .members = MEMBERS({"event", "EventHead", "this event"},
                        {"previous", "EventHead?", "the one before, with the same key"},
                        {"from", "any", "the payload of the one before, or null"},
                        {"to", "any", "this one's payload"},
                        {"patch", "PatchStep[]", "what turns `from` into `to`"})},
    {0},
};

const struct chapter deliveries_chapter = {
    "Deliveries",
    "The requests that the gateway sends to a subscription's `url`, at least once. They are "
    "POSTs, unless it has another `method`",
    entries, schemas};
