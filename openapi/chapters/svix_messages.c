#include "openapi/chapter.h"

#define APP "/api/v1/app/{app_id}"
#define ONE APP "/msg/{msg_id}"

static const struct entry entries[] = {
    {"POST " APP "/msg", "svixCreateMessage", "Publish a message",
     SENDS("SvixMessageInput", "{\"eventType\": \"user.created\", \"payload\": {\"user\": 7}}"),
     .headers = svix_repeat_headers, GIVES(202, "SvixMessage"), .refusals = {409, 429, 508}},
    {"GET " APP "/msg", "svixListMessages", "List messages", GIVES(200, "SvixMessagePage")},
    {"GET " ONE, "svixGetMessage", "Read a message", GIVES(200, "SvixMessage")},
    {"DELETE " ONE "/content", "svixEraseMessage", "Erase a message's payload", GIVES_NOTHING},
    {"GET " ONE "/endpoint", "svixListDestinations", "List the endpoints that a message is for",
     GIVES(200, "SvixDestinationPage")},
    {"GET " APP "/endpoint/{endpoint_id}/msg", "svixListAttemptedMessages",
     "List an endpoint's messages", GIVES(200, "SvixAttemptedMessagePage")},
    {"POST " ONE "/endpoint/{endpoint_id}/resend", "svixResend", "Send a message again",
     .headers = svix_repeat_headers, GIVES(202, "object"), .refusals = {409, 410}},
    {"GET " APP "/attempt/endpoint/{endpoint_id}", "svixListAttemptsByEndpoint",
     "List an endpoint's attempts", GIVES(200, "SvixAttemptPage")},
    {"GET " APP "/attempt/msg/{msg_id}", "svixListAttemptsByMessage", "List a message's attempts",
     GIVES(200, "SvixAttemptPage")},
    {"GET " ONE "/attempt", "svixListAttempts", "List a message's attempts, by the older route",
     GIVES(200, "SvixAttemptPage")},
    {"GET " ONE "/endpoint/{endpoint_id}/attempt", "svixListAttemptsByBoth",
     "List a message's attempts at one endpoint", GIVES(200, "SvixAttemptPage")},
    {"GET " ONE "/attempt/{attempt_id}", "svixGetAttempt", "Read an attempt",
     GIVES(200, "SvixAttempt")},
    {"DELETE " ONE "/attempt/{attempt_id}/content", "svixEraseResponse",
     "Erase an attempt's response", GIVES_NOTHING},
    {0},
};

static const struct property message_members[] = {
    {"id", "string", "`msg_…`, with the digits of the event's id"},
    {"eventId", "string?", "your own name for it"},
    {"eventType", "string", "what happened"},
    {"timestamp", "time", "when it was accepted"},
    {"deliverAt", "time?", "when it is to be delivered, if not at once"},
    {"channels", "string[]?", "its channels"},
    {"tags", "string[]?", "its tags"},
    {"payload", "any", "`{}` if it was not asked for, and `{\"expired\":true}` once erased"},
    {"content_type?", "string", "the payload's"},
    {"payload_encoding?", "PayloadEncoding", "if the payload is not JSON"},
    {0},
};

static const struct property attempt_members[] = {
    {"id", "string", "`atmpt_…`"},
    {"msgId", "string", "the message's id"},
    {"endpointId", "string", "the endpoint's id"},
    {"url", "string", "the endpoint's URL, as it is now"},
    {"timestamp", "time", "when it began"},
    {"triggerType", "integer", "1 if a resend or a recovery caused it, and otherwise 0"},
    {"responseStatusCode", "integer", "the HTTP status, or 0 if there was no response"},
    {"responseDurationMs", "integer", "how long it took"},
    {"response", "string", "the first 1 KiB of the response, or why there was none"},
    {"msg?", "SvixMessage", "if `with_msg` asked for it"},
    {0},
};

static const struct schema schemas[] = {
    {"SvixMessageInput",
     .members = MEMBERS(
         {"payload?", "any", "kept as it is written; required unless there is a `rawPayload`"})},
    {"SvixMessage", "an event", .members = message_members, .paging = svix_paging},
    {"SvixStatusText", .choices = CHOICES("success", "pending", "fail", "sending", "canceled")},
    {"SvixStatus", .members = MEMBERS(
                       {"status", "integer", "0 success, 1 pending, 2 fail, 3 sending, 4 canceled"},
                       {"statusText", "SvixStatusText", "the same, as a word"})},
    {"SvixProgress", .bases = {"SvixStatus"},
     .members = MEMBERS({"nextAttempt", "time?", "when it is next due"})},
    {"SvixDestination",
     "an endpoint, and how one message stands there",
     {"SvixEndpoint", "SvixProgress"},
     .paging = svix_paging},
    {"SvixAttemptedMessage",
     "a message, and how it stands at one endpoint",
     {"SvixMessage", "SvixProgress"},
     .paging = svix_paging},
    {"SvixAttempt",
     "one request to an endpoint",
     {"SvixStatus"},
     .members = attempt_members,
     .paging = svix_paging},
    {0},
};

const struct chapter svix_messages_chapter = {
    "Svix messages", "Svix's API for events and their attempts", entries, schemas};
