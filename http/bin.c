#include "http/bin.h"

#include <microhttpd.h>

enum { CONNECTIONS_MAX = 256, IDLE_S = 30, TICK_MS = 100, HELD_BYTES_MAX = 4 * BIN_BODY_MAX };

struct bin {
    const struct bin_options *options;
    size_t held_bytes;
    int answering;
};

struct visit {
    char *target;
    GString *body; /* NULL until the head has come */
    int refusal;
    bool answered;
};

static void *on_start(void *bin G_GNUC_UNUSED, const char *target,
                      struct MHD_Connection *connection G_GNUC_UNUSED)
{
    struct visit *visit = g_new0(struct visit, 1);
    visit->target = g_strdup(target);
    return visit;
}

static void on_end(void *context, struct MHD_Connection *connection G_GNUC_UNUSED, void **state,
                   enum MHD_RequestTerminationCode code G_GNUC_UNUSED)
{
    struct bin *bin = context;
    struct visit *visit = g_steal_pointer(state);
    bin->answering -= visit->answered;
    if (visit->body) {
        bin->held_bytes -= visit->body->len;
        g_string_free(visit->body, TRUE);
    }
    g_free(visit->target);
    g_free(visit);
}

static void take_part(struct bin *bin, struct visit *visit, const char *data, size_t size)
{
    if (visit->body->len + size > BIN_BODY_MAX)
        visit->refusal = MHD_HTTP_CONTENT_TOO_LARGE;
    else if (bin->held_bytes + size > HELD_BYTES_MAX)
        visit->refusal = MHD_HTTP_SERVICE_UNAVAILABLE;
    if (visit->refusal)
        return;
    g_string_append_len(visit->body, data, (gssize)size);
    bin->held_bytes += size;
}

static enum MHD_Result add_header(void *headers, enum MHD_ValueKind kind G_GNUC_UNUSED,
                                  const char *name, const char *value)
{
    g_ptr_array_add(headers, g_strconcat(name, ": ", value, NULL));
    return MHD_YES;
}

static enum MHD_Result send_answer(struct MHD_Connection *connection, struct answer *answer)
{
    GString *body = answer->body;
    struct MHD_Response *response = MHD_create_response_from_buffer(
        body ? body->len : 0, body ? body->str : "", MHD_RESPMEM_MUST_COPY);
    if (answer->content_type)
        MHD_add_response_header(response, "Content-Type", answer->content_type);
    enum MHD_Result queued = MHD_queue_response(connection, (unsigned)answer->status, response);
    MHD_destroy_response(response);
    answer_clear(answer);
    return queued;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path G_GNUC_UNUSED, const char *method,
                                  const char *version G_GNUC_UNUSED, const char *data, size_t *size,
                                  void **state)
{
    struct bin *bin = context;
    const struct bin_options *options = bin->options;
    struct visit *visit = *state;
    if (!visit->body) {
        visit->body = g_string_new(NULL);
        return MHD_YES;
    }
    if (*size) {
        take_part(bin, visit, data, *size);
        *size = 0;
        return MHD_YES;
    }
    struct answer answer = {.status = options->is_done(options->context)
                                          ? MHD_HTTP_SERVICE_UNAVAILABLE
                                          : visit->refusal};
    if (!answer.status) {
        g_autoptr(GPtrArray) headers = g_ptr_array_new_null_terminated(1, g_free, TRUE);
        MHD_get_connection_values(connection, MHD_HEADER_KIND, add_header, headers);
        struct bin_request request = {
            method, visit->target, (char **)headers->pdata, {visit->body->str, visit->body->len}};
        options->handle(options->context, &request, &answer);
        visit->answered = true;
        bin->answering++;
    }
    return send_answer(connection, &answer);
}

void bin_run(const struct bin_options *options)
{
    struct bin bin = {.options = options};
    /* clang-format off */
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_AUTO, 0, NULL, NULL, on_request, &bin,
        MHD_OPTION_LISTEN_SOCKET, options->listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MAX,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_S,
        MHD_OPTION_URI_LOG_CALLBACK, on_start, &bin,
        MHD_OPTION_NOTIFY_COMPLETED, on_end, &bin,
        MHD_OPTION_END);
    /* clang-format on */
    g_assert(daemon);
    while (bin.answering || !options->is_done(options->context))
        MHD_run_wait(daemon, TICK_MS);
    MHD_stop_daemon(daemon);
}
