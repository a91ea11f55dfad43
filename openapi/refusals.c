#include "openapi/refusals.h"

#include "openapi/schemas.h"

#include <string.h>

static const struct refusal {
    int status;
    const char *name;
    const char *about;
} refusals[] = {
    {400, "BadRequest", "The request is malformed"},
    {401, "Unauthorized", "The token or signature is missing, wrong, expired or revoked"},
    {403, "Forbidden", "The token does not allow this, or its tenant has reached a quota"},
    {404, "NotFound", "There is no such thing, or it is another tenant's"},
    {409, "Conflict", "A name or key is in use, or the present state forbids this"},
    {410, "Gone", "It has been erased, or is past retention"},
    {413, "TooLarge", "The body is past its limit"},
    {422, "Invalid", "A field or parameter is missing, unknown or invalid"},
    {429, "TooMany", "The tenant is past a limit; try again after `Retry-After`"},
    {503, "Unavailable", "The gateway is overloaded or stopping; try again after `Retry-After`"},
    {508, "Loop", "The event has been through too many gateways"},
    {0, "Error", "Any other error"},
};

static bool can_happen(int status, const struct route *route, const struct entry *entry)
{
    for (size_t i = 0; i < REFUSALS_MAX; i++)
        if (entry->refusals[i] == status)
            return true;
    switch (status) {
    case 400:
    case 413:
        return entry->takes[0].shape != NULL;
    case 401:
    case 403:
        return !route->authorize;
    case 404:
        return strchr(route->path, '{') != NULL;
    case 422:
        return route->authorize != request_from_anyone;
    default:
        return status == 503 || status == 0;
    }
}

static json_t *response_of(const struct refusal *refusal, bool svix)
{
    const char *shape = !svix ? "Problem" : refusal->status == 422 ? "SvixComplaints" : "SvixError";
    json_t *response = json_pack("{sos{s{so}}}", "description", sentence_of(refusal->about),
                                 "content", svix ? "application/json" : "application/problem+json",
                                 "schema", schema_of_shape(shape));
    if (refusal->status == 429 || refusal->status == 503)
        json_object_set_new(response, "headers",
                            json_pack("{s{ssso}}", "Retry-After", "description", "In seconds.",
                                      "schema", schema_of_shape("integer")));
    return response;
}

void refusals_add(json_t *responses, json_t *shared, const struct route *route,
                  const struct entry *entry)
{
    bool svix = g_str_has_prefix(route->path, "/api/");
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        const struct refusal *refusal = &refusals[i];
        if (!can_happen(refusal->status, route, entry))
            continue;
        char status[8];
        g_snprintf(status, sizeof status, "%d", refusal->status);
        g_autofree char *name = g_strconcat(svix ? "Svix" : "", refusal->name, NULL);
        if (!json_object_get(shared, name))
            json_object_set_new(shared, name, response_of(refusal, svix));
        json_object_set_new(responses, refusal->status ? status : "default",
                            json_pack("{ss+}", "$ref", "#/components/responses/", name));
    }
}
