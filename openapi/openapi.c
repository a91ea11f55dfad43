#include "openapi/openapi.h"

#include "http/page.h"
#include "openapi/operation.h"
#include "openapi/refusals.h"
#include "openapi/schemas.h"

#include <string.h>

#define INTRODUCTION                                                                               \
    "Postern takes events, puts them on disk and delivers them to each subscriber, signed and "    \
    "retried. Its own API is under `/v1`, and Svix's under `/api/v1`.\n\n"                         \
    "Times are RFC 3339, and durations are like `500ms`, `5s` or `3d`. An unknown field is "       \
    "refused with 422, as is an unknown parameter under `/v1`. In a `PATCH`, what is left out "    \
    "stays as it was, and `null` restores a default. A list goes on while its `next` is not "      \
    "null: pass that as `cursor`. Answers may gain members in a later release."

#define ABOUT_TOKENS                                                                               \
    "The operator's token, or one from `POST /v1/tokens`. Each operation names the scope that it " \
    "needs, and `manage` includes the others. Its `x-open-to` says who may call: `operator` for "  \
    "only tokens with no tenant, `tenant` for a tenant's too, and `portal` for a portal link's "   \
    "too."

/* A schema's bases come in its own chapter or an earlier one. */
static const struct chapter *const chapters[] = {
    &events_chapter,         &subscriptions_chapter,
    &lifecycles_chapter,     &deliveries_chapter,
    &origins_chapter,        &access_chapter,
    &monitoring_chapter,     &configuration_chapter,
    &pages_chapter,          &svix_applications_chapter,
    &svix_endpoints_chapter, &svix_messages_chapter,
};

/* It depends on nothing but the program, so it is made once and kept. */
static struct page_file description = {.content_type = "application/json"};

struct document {
    json_t *paths, *webhooks, *schemas, *responses;
    GPtrArray *routes; /* those that are still to be described */
};

static bool is_about(const struct entry *entry, const struct route *route)
{
    g_autofree char *wanted = g_strconcat(route->method, " ", route->path, NULL);
    const char *named = entry->route, *at = wanted;
    for (; *at && *at == *named; at++)
        named = *at == '{' ? strchr(named, '}') : named + 1;
    return *at == *named;
}

static const struct route *take_route(GPtrArray *routes, const struct entry *entry)
{
    for (guint i = 0; i < routes->len; i++)
        if (is_about(entry, routes->pdata[i]))
            return g_ptr_array_steal_index(routes, i);
    g_error("%s is described, but is not a route", entry->route);
}

static void put_operation(json_t *items, const char *key, const char *method, json_t *operation)
{
    g_autofree char *lower = g_ascii_strdown(method, -1);
    if (!json_object_get(items, key))
        json_object_set_new(items, key, json_object());
    json_object_set_new(json_object_get(items, key), lower, operation);
}

static void add_route(struct document *document, const struct chapter *chapter,
                      const struct entry *entry)
{
    const struct route *route = take_route(document->routes, entry);
    json_t *operation = operation_describe(chapter, entry, route);
    refusals_add(json_object_get(operation, "responses"), document->responses, route, entry);
    put_operation(document->paths, strchr(entry->route, '/'), route->method, operation);

    enum usage usage = strcmp(route->method, "PATCH") == 0 ? USE_PATCH : USE_WHOLE;
    if (route->takes && route->takes->body)
        json_object_set_new(document->schemas, entry->takes->shape,
                            schema_of_fields(route->takes->body, usage));
}

static void add_chapter(struct document *document, const struct chapter *chapter)
{
    for (const struct entry *entry = chapter->entries; entry->route; entry++) {
        if (chapter == &deliveries_chapter)
            put_operation(document->webhooks, entry->id, entry->route,
                          operation_describe(chapter, entry, NULL));
        else
            add_route(document, chapter, entry);
    }
    schemas_add(document->schemas, chapter->schemas);
}

static json_t *describe(const struct route *const *tables)
{
    g_autoptr(GPtrArray) routes = g_ptr_array_new();
    for (; *tables; tables++)
        for (const struct route *route = *tables; route->method; route++)
            g_ptr_array_add(routes, (void *)route);

    struct document document = {json_object(), json_object(), json_object(), json_object(), routes};
    json_t *tags = json_array();
    schemas_add(document.schemas, common_schemas);
    for (size_t i = 0; i < G_N_ELEMENTS(chapters); i++) {
        add_chapter(&document, chapters[i]);
        json_array_append_new(tags, json_pack("{ssso}", "name", chapters[i]->title, "description",
                                              sentence_of(chapters[i]->about)));
    }
    const struct route *left = routes->len ? routes->pdata[0] : NULL;
    if (left)
        g_error("%s %s has no entry in openapi/chapters", left->method, left->path);

    json_t *info = json_pack("{ss ss ss}", "title", "Postern", "version", POSTERN_VERSION,
                             "description", INTRODUCTION);
    json_t *token =
        json_pack("{ss ss ss}", "type", "http", "scheme", "bearer", "description", ABOUT_TOKENS);
    json_t *components = json_pack("{so so s{so}}", "schemas", document.schemas, "responses",
                                   document.responses, "securitySchemes", "token", token);
    return json_pack("{ss so s[{ss}] so so so so}", "openapi", "3.1.0", "info", info, "servers",
                     "url", "/", "tags", tags, "paths", document.paths, "webhooks",
                     document.webhooks, "components", components);
}

void openapi_describe(const struct route *const *tables)
{
    if (description.plain.data)
        return;
    json_auto_t *document = describe(tables);
    description.plain = span_of_text(json_dumps(document, JSON_COMPACT));
}

static void get_description(struct request *request, void *engine G_GNUC_UNUSED)
{
    page_answer(request, &description, PAGE_UNFRAMED);
}

const struct route openapi_routes[] = {
    {"GET", "/openapi.json", get_description, .authorize = request_from_anyone},
    {0},
};
