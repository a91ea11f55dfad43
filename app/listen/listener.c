#include "app/listen/listener.h"

#include "core/emit.h"
#include "core/event_view.h"

#include <stdio.h>
#include <string.h>
#include <zlib.h>

/* What became of a request. */
struct sighting {
    const struct bin_request *request;
    struct span body; /* without its compression */
    bool checked, valid;
    const struct answer *answer;
};

static const char *header_of(const struct bin_request *request, const char *name)
{
    size_t size = strlen(name);
    for (char **header = request->headers; *header; header++)
        if (g_ascii_strncasecmp(*header, name, size) == 0 && (*header)[size] == ':')
            return *header + size + 2;
    return NULL;
}

/* NULL unless it is whole gzip, of no more than a bin takes. */
static GBytes *gunzip(struct span packed)
{
    g_autofree uint8_t *plain = g_malloc(BIN_BODY_MAX);
    z_stream stream = {.next_in = (uint8_t *)packed.data,
                       .avail_in = (uInt)packed.size,
                       .next_out = plain,
                       .avail_out = BIN_BODY_MAX};
    bool whole =
        inflateInit2(&stream, 16 + MAX_WBITS) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;
    inflateEnd(&stream);
    return whole ? g_bytes_new_take(g_steal_pointer(&plain), stream.total_out) : NULL;
}

static void emit_headers(GString *out, char *const *headers)
{
    emit_open(out, "headers", '{');
    for (; *headers; headers++) {
        const char *colon = strstr(*headers, ": ");
        g_autofree char *name = g_ascii_strdown(*headers, colon - *headers);
        emit_text(out, NULL, name);
        g_autofree char *value = g_utf8_make_valid(colon + 2, -1);
        json_append_string(g_string_append_c(out, ':'), span_of_text(value));
    }
    emit_close(out, '}');
}

static void print_json(const struct sighting *sighting)
{
    const struct bin_request *request = sighting->request;
    const struct answer *answer = sighting->answer;
    g_autoptr(GString) out = g_string_new("{");
    emit_time(out, "received_at", clock_wall_ms());
    emit_text(out, "method", request->method);
    emit_text(out, "path", request->target);
    emit_headers(out, request->headers);
    emit_text(out, "signature", !sighting->checked ? NULL : sighting->valid ? "valid" : "invalid");
    emit_integer(out, "status", answer->status);
    emit_text(out, "error", answer->problem.status ? answer->problem.detail : NULL);
    g_autoptr(event_t) event = event_new();
    event->content_type = g_strdup(header_of(request, "content-type"));
    event_set_payload(event, sighting->body);
    view_payload(out, event);
    output_json(span_of_text(g_string_append_c(out, '}')->str));
}

static void print_text(const struct sighting *sighting)
{
    const struct bin_request *request = sighting->request;
    const struct answer *answer = sighting->answer;
    const char *target = request->target;
    char time[TIME_TEXT_SIZE];
    output_line("%s  %s %s%s  answered %d%s%s", time_format(clock_wall_ms(), time),
                target ? request->method : header_of(request, "webhook-id"),
                target ? target : header_of(request, "postern-event-type"),
                sighting->valid ? "  signature verified" : "", answer->status,
                answer->problem.status ? ": " : "", answer->problem.detail);
    for (char **header = request->headers; target && *header; header++)
        output_line("  %s", *header);
    if (sighting->body.size)
        output_text(sighting->body);
    putchar('\n');
}

void listener_take(void *context, const struct bin_request *request, struct answer *answer)
{
    struct listener *listener = context;
    const struct listen_flags *flags = listener->flags;
    bool packed = g_strcmp0(header_of(request, "content-encoding"), "gzip") == 0;
    g_autoptr(GBytes) plain = packed ? gunzip(request->body) : NULL;
    struct sighting sighting = {request, plain ? span_of_bytes(plain) : request->body,
                                .checked = flags->port && listener->key, .answer = answer};
    struct signed_message message = {header_of(request, "webhook-id"),
                                     header_of(request, "webhook-timestamp"),
                                     header_of(request, "webhook-signature"), sighting.body};
    answer_start(answer, (int)flags->status);
    sighting.valid = sighting.checked && signing_key_verify(listener->key, &message,
                                                            flags->tolerance_ms, &answer->problem);
    if (sighting.checked && !sighting.valid)
        answer->status = 401;
    else if (flags->forward)
        request_forward(request, flags->forward, answer);
    if (answer->problem.status)
        g_string_assign(answer->body, answer->problem.detail);

    (flags->remote.json ? print_json : print_text)(&sighting);
    listener->left = output_flush(listener->problem) ? listener->left - 1 : 0;
}

bool listener_is_done(void *context)
{
    const struct listener *listener = context;
    return listener->left == 0 || client_is_interrupted();
}
