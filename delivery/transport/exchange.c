#include "delivery/transport/exchange.h"

#include "core/delivery.h"
#include "delivery/transport/errand.h"
#include "subscriptions/format.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

enum {
    HEAD_BYTES_MAX = 64 * 1024,
    BODY_BYTES_MAX = 128 * 1024, /* read, mostly to be dropped, so as to keep the connection */
    RETRY_AFTER_MAX_S = 3600,
    CONNECTION_LIFETIME_S = 600,
};

int64_t retry_after_parse(const char *value, int64_t now_ms)
{
    gint64 seconds = 0;
    if (g_ascii_string_to_signed(value, 10, 0, INT64_MAX, &seconds, NULL))
        return MIN(seconds, RETRY_AFTER_MAX_S) * SECOND_MS;
    time_t date = g_ascii_isalpha(*value) ? curl_getdate(value, NULL) : -1;
    return CLAMP(date * SECOND_MS - now_ms, 0, RETRY_AFTER_MAX_S * SECOND_MS);
}

/* The value, which the caller frees, if the line is this header; else NULL. */
static char *header_value(struct span line, const char *name)
{
    size_t length = strlen(name);
    if (line.size < length || g_ascii_strncasecmp(line.data, name, length) != 0)
        return NULL;
    return g_strstrip(g_strndup(line.data + length, line.size - length));
}

static void note_consent(struct errand *errand, struct span line)
{
    if (!errand->allowed_origin)
        errand->allowed_origin = header_value(line, "webhook-allowed-origin:");
    if (!errand->allowed_rate)
        errand->allowed_rate = header_value(line, "webhook-allowed-rate:");
}

static size_t on_header(char *data, size_t size, size_t count, void *context)
{
    struct exchange *exchange = context;
    struct transfer *transfer = exchange->transfer;
    struct span line = {data, size * count};
    exchange->head_bytes += line.size;

    if (data[0] == '\r' || data[0] == '\n') {
        long status = 0;
        curl_easy_getinfo(exchange->handle, CURLINFO_RESPONSE_CODE, &status);
        exchange->head_complete = status >= 200;
    }
    g_autofree char *wait = header_value(line, "retry-after:");
    if (wait)
        transfer->retry_after_ms = retry_after_parse(wait, clock_wall_ms());
    if (!transfer->location)
        transfer->location = header_value(line, "location:");
    if (transfer->errand)
        note_consent(transfer->errand, line);
    return exchange->head_bytes > HEAD_BYTES_MAX ? 0 : line.size;
}

/* The answer to a poll has to be whole to be understood. */
static size_t kept_bytes(const struct transfer *transfer)
{
    return transfer->poll_url ? MIB : RESULT_MAX;
}

static size_t on_body(char *data, size_t size, size_t count, void *context)
{
    struct exchange *exchange = context;
    struct transfer *transfer = exchange->transfer;
    size *= count;
    if (!transfer->body)
        transfer->body = g_string_new(NULL);
    g_string_append_len(transfer->body, data,
                        (gssize)MIN(size, kept_bytes(transfer) - transfer->body->len));
    exchange->body_bytes += size;
    return exchange->body_bytes > MAX(BODY_BYTES_MAX, kept_bytes(transfer)) ? 0 : size;
}

/* Called when the connection is up, which may be long after the transfer was handed over. */
static int before_request(void *context, char *peer G_GNUC_UNUSED, char *local G_GNUC_UNUSED,
                          int peer_port G_GNUC_UNUSED, int local_port G_GNUC_UNUSED)
{
    struct exchange *exchange = context;
    struct transfer *transfer = exchange->transfer;
    exchange->sends++;
    transfer->withdrawn =
        *transfer->halted || (transfer->lease_ms && clock_steady_ms() >= *transfer->lease_ms);
    return transfer->withdrawn ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

/*
 * libcurl reuses a connection by the name it was made to. A name made from the addresses pins the
 * request to those that were vetted, and moves it to a new connection when they change.
 */
static void pin_addresses(struct exchange *exchange, const struct resolution *resolution)
{
    int port = transfer_target(exchange->transfer)->port;
    g_autofree char *route = g_strdup_printf("::%" PRIx64 ".invalid:%d", resolution->digest, port);
    g_autofree char *entry = g_strconcat("+", route + 2, ":", resolution->addresses, NULL);
    exchange->route = curl_slist_append(NULL, route);
    exchange->addresses = curl_slist_append(NULL, entry);
}

void exchange_open(struct exchange *exchange, const struct transport_options *options)
{
    CURL *handle = exchange->handle = curl_easy_init();
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    /* This libcurl can report an HTTP/2 stream that was reset as a success. */
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle, CURLOPT_MAXLIFETIME_CONN, (long)CONNECTION_LIFETIME_S);
    /* Both are set even when empty, or the environment would decide. */
    curl_easy_setopt(handle, CURLOPT_PROXY, options->proxy ? options->proxy : "");
    curl_easy_setopt(handle, CURLOPT_NOPROXY, "");
    curl_easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    /* With a folder of authorities, the bundle is parsed again for each connection. */
    curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    if (options->ca_file)
        curl_easy_setopt(handle, CURLOPT_CAINFO, options->ca_file);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, before_request);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, exchange);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(handle, CURLOPT_PREREQDATA, exchange);
}

void exchange_close(struct exchange *exchange)
{
    g_clear_pointer(&exchange->handle, curl_easy_cleanup);
    head_clear(&exchange->head);
}

bool exchange_render(struct exchange *exchange)
{
    struct transfer *transfer = exchange->transfer;
    const struct subscription *subscription = transfer->subscription;
    const struct event *event = transfer->event;
    if (transfer->poll_url || !event || (format_is_raw(subscription) && !event->members))
        return true;
    struct problem problem;
    GString *out = exchange->rendered = g_string_sized_new(event_bytes(event) + KIB);
    transfer->unsendable =
        event->members ? !batch_render(subscription, event, out, &problem)
                       : !format_render(subscription, event, transfer->collapsed, out, &problem);
    if (transfer->unsendable)
        transfer->error = g_strdup(problem.detail);
    return !transfer->unsendable;
}

/* Replaces the rendered body with its gzip. */
static struct span compress_rendered(struct exchange *exchange)
{
    g_autoptr(GString) plain = exchange->rendered;
    z_stream stream = {.next_in = (Bytef *)plain->str, .avail_in = (uInt)plain->len};
    int code =
        deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
    g_assert(code == Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, plain->len);
    exchange->rendered = g_string_sized_new(stream.avail_out);
    stream.next_out = (Bytef *)exchange->rendered->str;
    deflate(&stream, Z_FINISH);
    deflateEnd(&stream);
    return (struct span){exchange->rendered->str, stream.total_out};
}

static void set_url(CURL *handle, const struct transfer *transfer)
{
    const char *url = transfer->errand     ? transfer->errand->url
                      : transfer->poll_url ? transfer->poll_url
                                           : transfer->subscription->target.url;
    g_autoptr(GString) filled =
        transfer->event && transfer->event->members ? g_string_new(url) : NULL;
    if (filled)
        batch_fill_in_id(filled, transfer->event);
    curl_easy_setopt(handle, CURLOPT_URL, filled ? filled->str : url);
}

static struct span body_of(const struct exchange *exchange)
{
    const struct transfer *transfer = exchange->transfer;
    const GString *made = transfer->errand ? transfer->errand->form : exchange->rendered;
    if (made)
        return (struct span){made->str, made->len};
    return transfer->event && !transfer->poll_url ? event_payload(transfer->event)
                                                  : span_of_text("");
}

/* After the body has been set. */
static void set_method(CURL *handle, const struct transfer *transfer)
{
    const struct errand *errand = transfer->errand;
    enum method method = transfer->subscription->method;
    const char *other = method == METHOD_POST || transfer->poll_url ? NULL : method_names[method];
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, errand ? errand->method : other);
    if (transfer->poll_url || (errand && !errand->form))
        curl_easy_setopt(handle, CURLOPT_HTTPGET, 1L);
}

void exchange_prepare(struct exchange *exchange, const struct resolution *resolution,
                      int64_t timeout_ms)
{
    const struct transfer *transfer = exchange->transfer;
    CURL *handle = exchange->handle;
    struct span body = body_of(exchange);
    if (resolution)
        pin_addresses(exchange, resolution);

    /* The handle remembers, so each of these is set every time. */
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)MAX(timeout_ms, 1));
    set_url(handle, transfer);
    curl_easy_setopt(handle, CURLOPT_CONNECT_TO, exchange->route);
    curl_easy_setopt(handle, CURLOPT_RESOLVE, exchange->addresses);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, head_write(&exchange->head, transfer, body));
    /* After signing: a receiver verifies what its server has decompressed. */
    if (head_says_gzip(transfer))
        body = compress_rendered(exchange);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, body.data ? body.data : "");
    set_method(handle, transfer);
}

/* In TLS 1.3 a server turns a client down after the handshake, so the first read fails instead. */
static bool is_tls_refusal(const struct exchange *exchange, CURLcode code)
{
    curl_off_t handshake_us = 0;
    curl_easy_getinfo(exchange->handle, CURLINFO_APPCONNECT_TIME_T, &handshake_us);
    return code == CURLE_SSL_CONNECT_ERROR ||
           (handshake_us && !exchange->head_bytes &&
            (code == CURLE_RECV_ERROR || code == CURLE_SEND_ERROR));
}

/* Never libcurl's detailed message, which can quote the URL. */
static char *describe_failure(const struct exchange *exchange, CURLcode code)
{
    long system_error = 0;
    curl_easy_getinfo(exchange->handle, CURLINFO_OS_ERRNO, &system_error);
    char limit[UNIT_TEXT_SIZE];
    if (code == CURLE_OPERATION_TIMEDOUT)
        return g_strconcat("timed out after ",
                           duration_format(exchange->transfer->subscription->timeout_ms, limit),
                           NULL);
    if (exchange->head_bytes > HEAD_BYTES_MAX)
        return g_strdup("the response's headers are larger than 64 KiB");
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return g_strdup("the server's certificate is not trusted, has expired or is for another "
                        "host; a private authority can be added with tls.ca or --ca-file");
    if (code == CURLE_SSL_CERTPROBLEM)
        return g_strdup("tls.certificate cannot be used; its key or its signature may be too weak");
    if (is_tls_refusal(exchange, code))
        return g_strdup("the TLS connection failed; the port may not speak https, or may want a "
                        "client certificate in tls");
    if (code == CURLE_OK || code == CURLE_GOT_NOTHING)
        return g_strdup("the connection was closed without a complete response");
    if (code == CURLE_COULDNT_CONNECT && system_error)
        return g_strconcat("could not connect: ", g_strerror((int)system_error), NULL);
    return g_strdup(curl_easy_strerror(code));
}

void exchange_finish(struct exchange *exchange, CURLcode code)
{
    /* Once the head is in, the status decides, whatever becomes of the body. */
    struct transfer *transfer = exchange->transfer;
    if (exchange->head_complete) {
        long status = 0;
        curl_easy_getinfo(exchange->handle, CURLINFO_RESPONSE_CODE, &status);
        transfer->status = (int)status;
        transfer->cut = code != CURLE_OK || exchange->body_bytes > kept_bytes(transfer);
    } else {
        transfer->error = describe_failure(exchange, code);
        transfer->timed_out = code == CURLE_OPERATION_TIMEDOUT;
    }

    /*
     * libcurl sends again by itself when a reused connection turns out dead, but only five times
     * in the life of a handle.
     */
    if (exchange->sends != 1 || code != CURLE_OK || exchange->identity)
        exchange_close(exchange);
}

void exchange_reset(struct exchange *exchange)
{
    if (exchange->rendered)
        g_string_free(exchange->rendered, TRUE);
    curl_slist_free_all(exchange->route);
    curl_slist_free_all(exchange->addresses);
    *exchange = (struct exchange){.handle = exchange->handle, .head = exchange->head};
}
