/* Writing answers and problem documents (RFC 9457). */
#include "core/emit.h"
#include "core/units.h"
#include "http/internal.h"

#include <sys/socket.h>

#define PROBLEM_TYPE "application/problem+json"

void problem_append(GString *out, const struct problem *problem)
{
    g_autofree char *detail = problem->line
                                  ? g_strdup_printf("Line %d: %s", problem->line, problem->detail)
                                  : g_strdup(problem->detail);
    g_string_append_c(out, '{');
    emit_text(out, "type", "about:blank");
    emit_text(out, "title", MHD_get_reason_phrase_for((unsigned)problem->status));
    emit_integer(out, "status", problem->status);
    emit_text(out, "detail", detail);
    if (*problem->field)
        emit_text(out, "field", problem->field);
    if (problem->line)
        emit_integer(out, "line", problem->line);
    emit_close(out, '}');
}

/* Returns the content type. `request` is NULL if its head has not come. */
static const char *write_refusal(GString *out, const struct request *request,
                                 struct problem *problem)
{
    if (request && request->dialect) {
        request->dialect->write(out, problem);
        return "application/json";
    }
    problem_append(out, problem);
    return PROBLEM_TYPE;
}

void connection_refuse(struct connection *connection, const struct problem *problem)
{
    g_autoptr(GString) body = g_string_new(NULL);
    struct problem sent = *problem;
    const char *type = write_refusal(body, connection->request, &sent);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text,
                    "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Type: %s"
                    "\r\nContent-Length: %zu\r\n\r\n%s",
                    sent.status, MHD_get_reason_phrase_for((unsigned)sent.status), type, body->len,
                    body->str);
    if (connection->encrypted)
        tls_send_last(connection->encrypted, text);
    else
        send(connection->fd, text->str, text->len, MSG_DONTWAIT | MSG_NOSIGNAL);
    shutdown(connection->fd, SHUT_RDWR);
}

static void add_problem_headers(struct MHD_Response *response, const struct request *request,
                                const struct problem *problem)
{
    char seconds[INTEGER_TEXT_SIZE];
    if (problem->retry_after_s)
        MHD_add_response_header(response, "Retry-After",
                                integer_format(problem->retry_after_s, seconds));
    if (problem->status == 401)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (problem->status == 405)
        MHD_add_response_header(response, "Allow", request->allow);
}

void request_add_header(struct request *request, const char *name, const char *value)
{
    if (!request->headers)
        request->headers = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(request->headers, g_strdup(name));
    g_ptr_array_add(request->headers, g_strdup(value));
}

static struct MHD_Response *whole_response(struct request *request)
{
    struct answer *answer = &request->answer;
    struct problem *problem = answer->problem.status ? &answer->problem : NULL;
    const char *problem_type = NULL;
    if (problem) {
        answer->body = answer->body ? g_string_truncate(answer->body, 0) : g_string_new(NULL);
        problem_type = write_refusal(answer->body, request, problem);
        answer->status = problem->status;
    }

    /* The body stays with the request, which outlives the response. */
    struct span body =
        answer->body ? (struct span){answer->body->str, answer->body->len} : request->own_page;
    struct MHD_Response *response =
        MHD_create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_PERSISTENT);
    if (problem) {
        MHD_add_response_header(response, "Content-Type", problem_type);
        add_problem_headers(response, request, problem);
    } else if (answer->content_type) {
        MHD_add_response_header(response, "Content-Type", answer->content_type);
        /* Any other bytes are a producer's, and must not run as a page of ours. */
        if (!request->own_page.data)
            MHD_add_response_header(response, "Content-Security-Policy",
                                    "sandbox; default-src 'none'");
        MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    } else if (answer->body) {
        MHD_add_response_header(response, "Content-Type", "application/json");
    }
    return response;
}

enum MHD_Result request_send_answer(struct request *request)
{
    struct MHD_Response *response =
        request->stream.content_type ? stream_response(request) : whole_response(request);
    const GPtrArray *headers = request->headers;
    for (guint i = 0; headers && i < headers->len; i += 2)
        MHD_add_response_header(response, headers->pdata[i], headers->pdata[i + 1]);
    if (request->connection->surplus || request->server->stopping)
        MHD_add_response_header(response, "Connection", "close");

    enum MHD_Result result =
        MHD_queue_response(request->mhd, (unsigned)request->answer.status, response);
    MHD_destroy_response(response);
    return result;
}
