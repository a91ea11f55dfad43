/* What several chapters use. */
#include "openapi/chapter.h"

const struct property path_parts[] = {
    {"event_id", "string", "the event's id, `evt_…`"},
    {"subscription_id", "string", "the subscription's id, `sub_…`"},
    {"source_id", "string", "the source's id, `src_…`"},
    {"source_name", "string", "the source's name"},
    {"schedule_id", "string", "the schedule's id, `sch_…`"},
    {"task_id", "string", "the task's id, `task_…`"},
    {"tenant_id", "string", "the tenant's id"},
    {"token_id", "string", "the token's id, `tok_…`, and not the token itself"},
    {"type_name", "string", "the event type's name"},
    {"receipt", "string", "the last part of a completion URL"},
    {"file", "string", "a name that a page gives"},
    {"app_id", "string", "the application's id or uid"},
    {"endpoint_id", "string", "the endpoint's id or uid"},
    {"msg_id", "string", "the message's id or eventId"},
    {"attempt_id", "string", "the attempt's id, `atmpt_…`"},
    {0},
};

const struct property paging[] = {
    {"next", "string?", "the `cursor` of the next page, or null on the last"},
    {0},
};

const struct property svix_paging[] = {
    {"iterator", "string?", "leads to the next page"},
    {"prevIterator", "string?", "leads to the page before"},
    {"done", "boolean", "whether this is the last page"},
    {0},
};

const struct property svix_repeat_headers[] = {
    {"Idempotency-Key?", "string", "a repeat with the same key gets the first answer"},
    {0},
};

const struct schema common_schemas[] = {
    {"Duration", "a number and a unit, such as `500ms`, `5s`, `2m`, `1h` or `3d`",
     .shape = "string"},
    {"Rate", "a count in a period, such as `10/s`, `30/m` or `5/10s`", .shape = "string"},
    {"Mistake", "one of several things that are wrong",
     .members = MEMBERS({"field", "string", "where, as in `subscriptions[2].url`"},
                        {"detail", "string", "what is wrong there"})},
    {"Problem", "an error, as in RFC 9457",
     .members = MEMBERS({"type", "string", "always `about:blank`"},
                        {"title", "string", "the name of the status"},
                        {"status", "integer", "the HTTP status"},
                        {"detail", "string", "what is wrong, and what to do about it"},
                        {"field?", "string", "the field, parameter or header at fault"},
                        {"line?", "integer", "in a batch, the line at fault"},
                        {"errors?", "Mistake[]", "in a configuration, each mistake"})},
    {"SvixError", "an error, in Svix's form",
     .members =
         MEMBERS({"code", "string", "such as `not_found`"}, {"detail", "string", "what is wrong"})},
    {"SvixComplaint", "an invalid field or parameter",
     .members =
         MEMBERS({"loc", "string[]", "`body` or `query`, and then its path"},
                 {"msg", "string", "what is wrong"}, {"type", "string", "always `value_error`"})},
    {"SvixComplaints", "a 422, in Svix's form",
     .members = MEMBERS({"detail", "SvixComplaint[]", "the first thing that is wrong"})},
    {0},
};
