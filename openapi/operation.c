#include "openapi/operation.h"

#include "openapi/schemas.h"

#include <string.h>

/* Takes `schema` and `description`. */
static json_t *parameter_of(const char *name, const char *place, bool required, json_t *schema,
                            json_t *description)
{
    return json_pack("{ss* ss* sb so* so}", "name", name, "in", place, "required", required,
                     "description", description, "schema", schema);
}

static void add_member(json_t *parameters, const struct property *member, const char *place)
{
    bool required = false;
    g_autofree char *name = member_name(member, &required);
    json_array_append_new(parameters,
                          parameter_of(name, place, required, schema_of_shape(member->shape),
                                       sentence_of(member->about)));
}

static void add_path(json_t *parameters, const char *path)
{
    while ((path = strchr(path, '{'))) {
        path++;
        g_autofree char *name = g_strndup(path, strcspn(path, "}"));
        for (const struct property *part = path_parts; part->name; part++)
            if (strcmp(part->name, name) == 0)
                add_member(parameters, part, "path");
    }
}

static void add_query(json_t *parameters, const struct field *fields)
{
    for (; fields && fields->name; fields++) {
        json_t *schema = schema_of_field(fields, USE_QUERY);
        json_t *description = json_incref(json_object_get(schema, "description"));
        json_object_del(schema, "description");
        json_array_append_new(parameters,
                              parameter_of(fields->name, "query", fields->flags & FIELD_REQUIRED,
                                           schema, description));
    }
}

static json_t *parameters_of(const struct entry *entry, const struct route *route)
{
    json_auto_t *parameters = json_array();
    add_path(parameters, entry->route);
    add_query(parameters, route && route->takes ? route->takes->query : NULL);
    for (const struct property *header = entry->headers; header && header->name; header++)
        add_member(parameters, header, "header");
    return json_array_size(parameters) ? json_incref(parameters) : NULL;
}

/* In NDJSON and in a stream, a named shape is that of each item, which a schema cannot say. */
static json_t *media_of(const struct body *body)
{
    bool itemized = g_ascii_isupper(*body->shape) && body->media &&
                    (strstr(body->media, "ndjson") || strstr(body->media, "stream"));
    json_t *media = json_pack("{so}", "schema", schema_of_shape(itemized ? "string" : body->shape));
    if (itemized)
        json_object_set_new(media, "x-itemSchema", schema_of_shape(body->shape));
    if (body->example)
        json_object_set_new(media, "example",
                            itemized ? json_string(body->example)
                                     : json_loads(body->example, 0, NULL));
    return media;
}

static json_t *content_of(const struct body *bodies)
{
    json_t *content = bodies->shape ? json_object() : NULL;
    for (size_t i = 0; i < BODIES_MAX && bodies[i].shape; i++)
        json_object_set_new(content, bodies[i].media ? bodies[i].media : "application/json",
                            media_of(&bodies[i]));
    return content;
}

static json_t *headers_of(const struct property *members)
{
    json_t *headers = members ? json_object() : NULL;
    for (; members && members->name; members++) {
        bool required = false;
        g_autofree char *name = member_name(members, &required);
        json_object_set_new(headers, name,
                            parameter_of(NULL, NULL, required, schema_of_shape(members->shape),
                                         sentence_of(members->about)));
    }
    return headers;
}

static json_t *responses_of(const struct entry *entry)
{
    static const char *const usual[] = {"OK", "Created", "Accepted", NULL, "Done"};
    json_t *responses = json_object();
    for (size_t i = 0; i < SUCCESSES_MAX && entry->gives[i].status; i++) {
        const struct success *success = &entry->gives[i];
        const char *about = success->about ? success->about : usual[success->status - 200];
        char status[8];
        g_snprintf(status, sizeof status, "%d", success->status);
        json_object_set_new(responses, status,
                            json_pack("{so so* so*}", "description", sentence_of(about), "headers",
                                      headers_of(success->headers), "content",
                                      content_of(success->bodies)));
    }
    return responses;
}

static void add_access(json_t *operation, const struct route *route)
{
    static const char *const scopes[] = {[NEED_MANAGE] = "manage",
                                         [NEED_READ] = "read",
                                         [NEED_PUBLISH] = "publish",
                                         [NEED_TOKEN] = NULL};
    static const char *const callers[] = {
        [TO_OPERATOR] = "operator", [TO_TENANT] = "tenant", [TO_PORTAL] = "portal"};
    if (!route || route->authorize) {
        json_object_set_new(operation, "security", json_array());
        return;
    }
    json_object_set_new(operation, "security",
                        json_pack("[{s[s*]}]", "token", scopes[route->need]));
    json_object_set_new(operation, "x-open-to", json_string(callers[route->open_to]));
}

json_t *operation_describe(const struct chapter *chapter, const struct entry *entry,
                           const struct route *route)
{
    json_t *operation =
        json_pack("{ss s[s] ss so* so*}", "operationId", entry->id, "tags", chapter->title,
                  "summary", entry->summary, "description", sentence_of(entry->about), "parameters",
                  parameters_of(entry, route));
    add_access(operation, route);
    if (entry->takes->shape)
        json_object_set_new(operation, "requestBody",
                            json_pack("{sbso}", "required", !entry->body_optional, "content",
                                      content_of(entry->takes)));
    json_object_set_new(operation, "responses", responses_of(entry));
    return operation;
}
