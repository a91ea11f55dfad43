/* Deciding from a request's head who handles it, or why nobody will. */
#include "core/units.h"
#include "http/internal.h"

#include <string.h>

struct framing {
    int lengths;
    int encodings;
};

/* If the path fits, points `segments` at the parts that stand for "{}". */
static bool path_matches(const char *pattern, const char *path, struct span *segments)
{
    while (*pattern && *path) {
        if (*pattern == '{') {
            *segments = (struct span){path, strcspn(path, "/")};
            path += segments++->size;
            pattern += 2;
        } else if (*pattern++ != *path++) {
            return false;
        }
    }
    *segments = (struct span){0};
    return !*pattern && (!*path || strcmp(path, "/") == 0);
}

static void take_route(struct request *request, const struct route *route,
                       const struct span *segments)
{
    request->route = route;
    request->held = strcmp(route->method, "GET") == 0;
    for (size_t i = 0; segments[i].data; i++)
        request->segments[i] =
            g_uri_unescape_segment(segments[i].data, segments[i].data + segments[i].size, NULL);
}

static const struct dialect *find_dialect(const struct dialect *const *dialects, const char *path)
{
    while (dialects && *dialects && !g_str_has_prefix(path, (*dialects)->prefix))
        dialects++;
    return dialects ? *dialects : NULL;
}

static void find_route(struct request *request, const char *method, const char *path)
{
    request->head_only = strcmp(method, "HEAD") == 0;
    if (request->head_only)
        method = "GET";
    for (const struct route *const *table = request->server->options.tables; *table; table++) {
        for (const struct route *route = *table; route->method; route++) {
            struct span segments[SEGMENTS_MAX + 1];
            if (!path_matches(route->path, path, segments))
                continue;
            if (strcmp(route->method, method) == 0) {
                take_route(request, route, segments);
                return;
            }
            request->tokenless |= route->authorize != NULL;
            g_autofree char *others = request->allow;
            request->allow = g_strjoin(", ", route->method, others, NULL);
        }
    }
}

static enum MHD_Result count_framing(void *context, enum MHD_ValueKind kind G_GNUC_UNUSED,
                                     const char *name, const char *value)
{
    struct framing *framing = context;
    framing->lengths += g_ascii_strcasecmp(name, "Content-Length") == 0;
    if (g_ascii_strcasecmp(name, "Transfer-Encoding") == 0)
        framing->encodings += g_ascii_strcasecmp(value, "chunked") == 0 ? 1 : 2;
    return MHD_YES;
}

/* A proxy in front might otherwise see the request end somewhere else than we do. */
static bool check_framing(const struct request *request, struct problem *problem)
{
    struct framing framing = {0};
    MHD_get_connection_values(request->mhd, MHD_HEADER_KIND, count_framing, &framing);
    return framing.lengths + framing.encodings <= 1 ||
           problem_set(problem, 400, NULL,
                       "Send one Content-Length, or \"Transfer-Encoding: chunked\", but not both.");
}

/* The encoding is not kept, so subscribers would get bytes that they could not read. */
static bool check_encoding(const struct request *request, struct problem *problem)
{
    const char *encoding = request_header(request, "Content-Encoding");
    return !encoding || g_ascii_strcasecmp(encoding, "identity") == 0 ||
           problem_set(problem, 415, NULL,
                       "Content-Encoding is not supported; send the body as it is.");
}

static bool check_open(const struct request *request, struct problem *problem)
{
    const struct server_options *options = &request->server->options;
    return !options->is_open ||
           (request->route && request->route->authorize == request_from_anyone) ||
           options->is_open(options->context, problem);
}

static bool check_route(const struct request *request, struct problem *problem)
{
    if (request->route)
        return true;
    if (request->allow)
        return problem_set(problem, 405, NULL, "This path takes only %s.", request->allow);
    return problem_set(problem, 404, NULL, "There is no such route.");
}

int64_t request_length(const struct request *request)
{
    const char *length = request_header(request, "Content-Length");
    if (length)
        return g_ascii_strtoll(length, NULL, 10);
    return request_header(request, "Transfer-Encoding") ? -1 : 0;
}

void request_set_too_large(struct request *request)
{
    char limit[UNIT_TEXT_SIZE];
    problem_set(&request->answer.problem, 413, NULL, "The body is larger than the limit of %s%s.",
                size_format((int64_t)request->body_max, limit),
                request->route->body == BODY_PAYLOAD ? ", which --max-payload sets" : "");
}

void request_route(struct request *request, const char *method, const char *path)
{
    const struct server *server = request->server;
    struct problem *problem = &request->answer.problem;
    find_route(request, method, path);
    request->dialect = find_dialect(server->options.dialects, path);

    if (request->connection->surplus) {
        problem_busy(problem,
                     "There are too many connections. Reuse them, or raise --max-connections.");
    } else if (check_framing(request, problem) && check_open(request, problem) &&
               guard_admit(request, problem) && check_route(request, problem) &&
               check_encoding(request, problem)) {
        const int64_t limits[] = {
            [BODY_DOCUMENT] = 64 * KIB,
            [BODY_PAYLOAD] = server->options.payload_max,
            [BODY_BATCH] = MAX(8 * MIB, 2 * server->options.payload_max),
        };
        request->body_max = (size_t)limits[request->route->body];
        if (request_length(request) > (int64_t)request->body_max)
            request_set_too_large(request);
    }
}
