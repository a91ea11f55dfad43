#include "openapi/chapter.h"

#define APP "/api/v1/app/{app_id}"
#define TYPE "/api/v1/event-type/{type_name}"

static const struct entry entries[] = {
    {"POST /api/v1/app", "svixCreateApplication", "Add an application",
     SENDS("SvixApplicationInput", "{\"name\": \"Globex\", \"uid\": \"globex\"}"),
     .headers = svix_repeat_headers, GIVES_EITHER("SvixApplication"), .refusals = {409}},
    {"GET /api/v1/app", "svixListApplications", "List applications",
     GIVES(200, "SvixApplicationPage")},
    {"GET " APP, "svixGetApplication", "Read an application", GIVES(200, "SvixApplication")},
    {"PUT " APP, "svixPutApplication", "Add or replace an application",
     SENDS("SvixApplicationInput", "{\"name\": \"Globex Inc\"}"), GIVES_EITHER("SvixApplication"),
     .refusals = {409}},
    {"PATCH " APP, "svixPatchApplication", "Change an application",
     SENDS("SvixApplicationPatch", "{\"throttleRate\": 100}"), GIVES(200, "SvixApplication"),
     .refusals = {409}},
    {"DELETE " APP, "svixDeleteApplication", "Erase an application and all that it has",
     GIVES_NOTHING},
    {"POST /api/v1/event-type", "svixCreateEventType", "Add an event type",
     SENDS("SvixEventTypeInput", "{\"name\": \"user.created\", \"description\": \"A user signs "
                                 "up.\", \"schemas\": {\"1\": {\"examples\": [{\"user\": 7}]}}}"),
     .headers = svix_repeat_headers, GIVES(201, "SvixEventType"), .refusals = {409}},
    {"GET /api/v1/event-type", "svixListEventTypes", "List event types",
     GIVES(200, "SvixEventTypePage")},
    {"GET " TYPE, "svixGetEventType", "Read an event type", GIVES(200, "SvixEventType")},
    {"PUT " TYPE, "svixPutEventType", "Add or replace an event type",
     SENDS("SvixEventTypeInput", "{\"description\": \"A user signs up.\"}"),
     GIVES_EITHER("SvixEventType")},
    {"PATCH " TYPE, "svixPatchEventType", "Change an event type",
     SENDS("SvixEventTypePatch", "{\"deprecated\": true}"), GIVES(200, "SvixEventType")},
    {"DELETE " TYPE, "svixDeleteEventType", "Archive or delete an event type", GIVES_NOTHING},
    {"POST /api/v1/auth/app-portal-access/{app_id}", "svixCreatePortalLink", "Make a portal link",
     MAY_SEND("SvixAccessInput", "{\"expiry\": 3600}"), GIVES(200, "SvixAccess")},
    {"POST /api/v1/auth/dashboard-access/{app_id}", "svixCreateDashboardLink",
     "Make a portal link, by the older route", MAY_SEND("SvixAccessInput", "{}"),
     GIVES(200, "SvixAccess")},
    {"POST /api/v1/auth/app/{app_id}/expire-all", "svixExpirePortalLinks",
     "End an application's portal links", MAY_SEND("SvixExpiry", "{}"), GIVES_NOTHING},
    {"POST /api/v1/auth/logout", "svixLogOut", "End the portal link that calls this",
     GIVES_NOTHING},
    {"GET /api/v1/health", "svixCheckHealth", "Ask whether it takes messages", GIVES_NOTHING},
    {"GET /api/v1/health/ping", "svixPing", "Ask whether it is up", GIVES_NOTHING},
    {0},
};

static const struct property application_members[] = {
    {"id", "string", "the tenant's id"},
    {"uid", "string?", "your own name for it"},
    {"name", "string", "for people to read"},
    {"throttleRate", "integer?", "the most requests to send in a second"},
    {"rateLimit", "integer?", "the older name of throttleRate"},
    {"metadata", "string{}", "strings for your own use"},
    {"createdAt", "time", "when it was made"},
    {"updatedAt", "time", "when it was last changed"},
    {0},
};

static const struct property type_members[] = {
    {"name", "string", "such as `invoice.paid`"},
    {"description", "string", "when it is published, and what it means"},
    {"groupName", "string?", "a heading to list it under"},
    {"archived", "boolean", "no longer published or listed"},
    {"deprecated", "boolean", "published, but on its way out"},
    {"schemas", "object{}?", "a JSON Schema, under the version `1`"},
    {"createdAt", "time", "when it was made"},
    {"updatedAt", "time", "when it was last changed"},
    {0},
};

static const struct schema schemas[] = {
    {"SvixApplication", "a tenant", .members = application_members, .paging = svix_paging},
    {"SvixEventType", "an entry in the catalogue", .members = type_members, .paging = svix_paging},
    {"SvixAccess", "a portal link",
     .members = MEMBERS({"url", "string", "to open, or to put in a frame"},
                        {"token", "string", "the token in that URL"})},
    {0},
};

const struct chapter svix_applications_chapter = {
    "Svix applications", "Svix's API for tenants, the catalogue and the portal", entries, schemas};
