#include "core/id.h"
#include "core/json.h"
#include "http/internal.h"

#include <poll.h>
#include <string.h>

enum { PARAMETERS_MAX = 32 };

struct query {
    const struct field *fields;
    void *target;
    struct problem *problem;
    const char *seen[PARAMETERS_MAX];
    size_t count;
    bool valid;
};

const char *request_segment_at(const struct request *request, size_t index)
{
    return request->segments[index] ? request->segments[index] : "";
}

const char *request_segment(const struct request *request)
{
    return request_segment_at(request, 0);
}

int64_t request_id(const struct request *request, const char *prefix)
{
    return id_parse(prefix, request_segment(request));
}

bool request_from_anyone(const struct request *request G_GNUC_UNUSED, void *context G_GNUC_UNUSED,
                         struct problem *problem G_GNUC_UNUSED)
{
    return true;
}

const char *request_header(const struct request *request, const char *name)
{
    return MHD_lookup_connection_value(request->mhd, MHD_HEADER_KIND, name);
}

struct span request_body(const struct request *request)
{
    return request->body ? (struct span){request->body->str, request->body->len} : span_of_text("");
}

char *request_take_body(struct request *request, size_t *size)
{
    *size = request_body(request).size;
    return request->body ? g_string_free(g_steal_pointer(&request->body), FALSE) : g_strdup("");
}

static bool set_parameter(struct query *query, const char *name, const char *value)
{
    g_autofree char *text = g_uri_unescape_string(value, NULL);
    if (!text)
        return problem_set(query->problem, 422, name,
                           "%.64s has a NUL or a bad %% escape; write a percent sign as %%25.",
                           name);
    return fields_set(query->fields, query->target, name, text, query->problem);
}

static bool set_parameter_once(struct query *query, const char *name, const char *value)
{
    for (size_t i = 0; i < query->count; i++)
        if (g_ascii_strcasecmp(query->seen[i], name) == 0)
            return problem_set(query->problem, 422, name, "%s is given twice.", name);
    if (!set_parameter(query, name, value))
        return false;
    g_assert(query->count < PARAMETERS_MAX);
    query->seen[query->count++] = name;
    return true;
}

static enum MHD_Result on_parameter(void *context, enum MHD_ValueKind kind G_GNUC_UNUSED,
                                    const char *name, const char *value)
{
    struct query *query = context;
    /* An empty cursor is how a client's first page often looks, and a stray "&" means nothing. */
    if ((!value || !*value) && (!*name || strcmp(name, "cursor") == 0))
        return MHD_YES;
    query->valid = set_parameter_once(query, name, value ? value : "");
    return query->valid ? MHD_YES : MHD_NO;
}

static bool add_to_list(struct query *query, const struct field *field, const char *value)
{
    const char *list = *(char **)((char *)query->target + field->offset);
    g_autofree char *earlier = list ? g_uri_escape_string(list, ",", FALSE) : NULL;
    g_autofree char *joined = earlier ? g_strconcat(earlier, ",", value, NULL) : NULL;
    return set_parameter(query, field->name, joined ? joined : value);
}

static enum MHD_Result on_lax_parameter(void *context, enum MHD_ValueKind kind G_GNUC_UNUSED,
                                        const char *name, const char *value)
{
    struct query *query = context;
    size_t length = strcspn(name, "[%");
    for (const struct field *field = query->fields; field->name && value && *value; field++)
        if (g_ascii_strncasecmp(field->name, name, length) == 0 && !field->name[length])
            query->valid = field->flags & FIELD_LIST ? add_to_list(query, field, value)
                                                     : set_parameter(query, field->name, value);
    return query->valid ? MHD_YES : MHD_NO;
}

static bool read_query(const struct request *request, MHD_KeyValueIterator read,
                       const struct field *fields, void *target, struct problem *problem)
{
    static const struct field none[] = {{0}};
    struct query query = {fields ? fields : none, target, problem, .valid = true};
    fields_init(query.fields, target);
    MHD_get_connection_values(request->mhd, MHD_GET_ARGUMENT_KIND, read, &query);
    return query.valid && fields_require(query.fields, target, problem);
}

bool request_query(const struct request *request, const struct field *fields, void *target,
                   struct problem *problem)
{
    return read_query(request, on_parameter, fields, target, problem);
}

bool request_lax_query(const struct request *request, const struct field *fields, void *target,
                       struct problem *problem)
{
    return read_query(request, on_lax_parameter, fields, target, problem);
}

json_t *request_json(const struct request *request, struct problem *problem)
{
    return request_query(request, NULL, NULL, problem)
               ? json_parse_document(request_body(request), NULL, NULL, problem)
               : NULL;
}

bool request_document(const struct request *request, const struct field *fields, void *target,
                      struct problem *problem)
{
    json_auto_t *document = request_json(request, problem);
    return document && fields_parse(fields, target, document, problem);
}

bool request_is_gone(void *context)
{
    const struct request *request = context;
    if (request->connection)
        guard_review(request->connection);
    return !request->connection ||
           poll(&(struct pollfd){.fd = request->connection->fd, .events = POLLRDHUP}, 1, 0) > 0;
}

void request_answer(void *context, struct answer *answer)
{
    struct request *request = context;
    if (request->connection && request->stage != REQUEST_HANDLING)
        guard_review(request->connection);
    request->answer = *answer;
    server_answer(request);
}

void request_refuse(struct request *request, const struct problem *problem)
{
    request_answer(request, &(struct answer){.problem = *problem});
}
