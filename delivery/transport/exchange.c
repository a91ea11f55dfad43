#include "delivery/transport/exchange.h"

#include "core/delivery.h"
#include "delivery/signing.h"
#include "subscriptions/headers.h"

#include <inttypes.h>
#include <string.h>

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
    return exchange->head_bytes > HEAD_BYTES_MAX ? 0 : line.size;
}

static size_t on_body(char *data, size_t size, size_t count, void *context)
{
    struct exchange *exchange = context;
    struct transfer *transfer = exchange->transfer;
    size *= count;
    if (!transfer->body)
        transfer->body = g_string_new(NULL);
    g_string_append_len(transfer->body, data, (gssize)MIN(size, RESULT_MAX - transfer->body->len));
    exchange->body_bytes += size;
    return exchange->body_bytes > BODY_BYTES_MAX ? 0 : size;
}

/* Called when the connection is up, which may be long after the transfer was handed over. */
static int before_request(void *context, char *peer G_GNUC_UNUSED, char *local G_GNUC_UNUSED,
                          int peer_port G_GNUC_UNUSED, int local_port G_GNUC_UNUSED)
{
    struct transfer *transfer = context;
    transfer->withdrawn = *transfer->halted;
    return transfer->withdrawn ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

static void add_line(struct exchange *exchange, const char *line)
{
    exchange->headers = curl_slist_append(exchange->headers, line);
}

static void add_header(struct exchange *exchange, GString *scratch, const char *start,
                       const char *value)
{
    add_line(exchange, g_string_append(g_string_assign(scratch, start), value)->str);
}

static void add_headers(struct exchange *exchange, struct span body)
{
    const struct transfer *transfer = exchange->transfer;
    const struct subscription *subscription = transfer->subscription;
    const struct event *event = transfer->event;
    int64_t now_ms = clock_wall_ms();
    char id[ID_TEXT_SIZE], timestamp[INTEGER_TEXT_SIZE], number[INTEGER_TEXT_SIZE];
    id_format(ID_EVENT, event->id, id);
    integer_format(now_ms / SECOND_MS, timestamp);

    g_autoptr(GString) line = g_string_sized_new(200);
    signature_append(g_string_assign(line, "webhook-signature: "), subscription, id, timestamp,
                     body, now_ms);
    add_line(exchange, line->str);
    add_header(exchange, line, "webhook-id: ", id);
    add_header(exchange, line, "webhook-timestamp: ", timestamp);
    add_header(exchange, line, "postern-event-type: ", event->type);
    add_header(exchange, line, "postern-attempt: ", integer_format(transfer->attempt, number));
    add_header(exchange, line, "postern-hops: ", integer_format(event->hops + 1, number));
    if (event->test)
        add_line(exchange, "postern-test: true");
    if (transfer->completion_url)
        add_header(exchange, line, "postern-completion-url: ", transfer->completion_url);
    if (!transfer->poll_url && !headers_find(subscription->headers, "content-type"))
        add_header(exchange, line, "content-type: ", event->content_type);
    if (!headers_find(subscription->headers, "user-agent"))
        add_line(exchange, "user-agent: Postern/" POSTERN_VERSION);
    if (subscription->target.authorization)
        add_line(exchange, subscription->target.authorization);
    for (char *const *custom = subscription->headers; custom && *custom; custom++)
        add_line(exchange, *custom);
    add_line(exchange, "Expect:");
}

/*
 * libcurl reuses a connection by the name it was made to. A name made from the addresses pins the
 * request to those that were vetted, and moves it to a new connection when they change.
 */
static void pin_addresses(struct exchange *exchange, const struct resolution *resolution)
{
    int port = exchange->transfer->subscription->target.port;
    g_autofree char *route = g_strdup_printf("::%" PRIx64 ".invalid:%d", resolution->digest, port);
    g_autofree char *entry = g_strconcat("+", route + 2, ":", resolution->addresses, NULL);
    exchange->route = curl_slist_append(NULL, route);
    exchange->addresses = curl_slist_append(NULL, entry);
    curl_easy_setopt(exchange->handle, CURLOPT_CONNECT_TO, exchange->route);
    curl_easy_setopt(exchange->handle, CURLOPT_RESOLVE, exchange->addresses);
}

static void set_transport_options(CURL *handle, const struct transport_options *options)
{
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
}

void exchange_prepare(struct exchange *exchange, const struct transport_options *options,
                      const struct resolution *resolution, int64_t timeout_ms)
{
    struct transfer *transfer = exchange->transfer;
    const struct subscription *subscription = transfer->subscription;
    CURL *handle = exchange->handle;
    struct span body = transfer->poll_url ? span_of_text("") : event_payload(transfer->event);

    set_transport_options(handle, options);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, exchange);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(handle, CURLOPT_PREREQDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)MAX(timeout_ms, 1));
    curl_easy_setopt(handle, CURLOPT_URL,
                     transfer->poll_url ? transfer->poll_url : subscription->target.url);
    if (resolution && !options->proxy)
        pin_addresses(exchange, resolution);

    add_headers(exchange, body);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, exchange->headers);
    if (transfer->poll_url)
        return;
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, body.data ? body.data : "");
    if (subscription->method != METHOD_POST)
        curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, method_names[subscription->method]);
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
                        "host; a private authority can be added with --ca-file");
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
        transfer->cut = code != CURLE_OK || exchange->body_bytes > RESULT_MAX;
    } else {
        transfer->error = describe_failure(exchange, code);
        transfer->timed_out = code == CURLE_OPERATION_TIMEDOUT;
    }

    /* A reset also clears the count of silent resends, which would otherwise run out. */
    curl_easy_reset(exchange->handle);
    curl_slist_free_all(exchange->headers);
    curl_slist_free_all(exchange->route);
    curl_slist_free_all(exchange->addresses);
    *exchange = (struct exchange){transfer, .handle = exchange->handle};
}
