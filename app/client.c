#include "app/client.h"

#include "app/credentials.h"
#include "app/presence.h"
#include "app/progress.h"
#include "core/clock.h"
#include "core/units.h"

#include <curl/curl.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define AUTHORIZATION "Authorization: Bearer "

enum {
    ANSWER_BYTES_MAX = 256 * MIB,
    SILENCE_S = 90,
    CONNECT_S = 10,
    PAUSE_FIRST_MS = 100,
    PAUSE_MAX_MS = 5000,
    TIDYING_S = 5,
};

struct client {
    CURL *handle;
    char *url;
    char *authorization;
    GString *answer;
    bool reached; /* it has answered at least once */
};

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal G_GNUC_UNUSED)
{
    interrupted = true;
}

void client_catch_interrupts(void)
{
    struct sigaction action = {.sa_handler = note_interrupt,
                               .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool client_is_interrupted(void)
{
    return interrupted;
}

static int check_interrupt(void *context G_GNUC_UNUSED, curl_off_t to_receive G_GNUC_UNUSED,
                           curl_off_t received G_GNUC_UNUSED, curl_off_t to_send G_GNUC_UNUSED,
                           curl_off_t sent G_GNUC_UNUSED)
{
    return interrupted;
}

static size_t collect(char *data, size_t size, size_t count, void *context)
{
    GString *answer = g_string_append_len(context, data, (gssize)(size * count));
    return answer->len <= ANSWER_BYTES_MAX ? size * count : 0;
}

const char *client_url_check(const char *text)
{
    return g_regex_match_simple("^https?://[^/@?# ][^@?# ]*$", text, G_REGEX_CASELESS, 0)
               ? NULL
               : "must be an http or https URL with no user or query, as http://127.0.0.1:8470";
}

struct client *client_new(const char *url, const char *token)
{
    struct client *client = g_new(struct client, 1);
    *client =
        (struct client){curl_easy_init(), g_strdup(url), g_strconcat(AUTHORIZATION, token, NULL),
                        .answer = g_string_new(NULL)};
    CURL *handle = client->handle;
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "Postern/" POSTERN_VERSION);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_S);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, (long)(256 * KIB));
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, client->answer);
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, check_interrupt);
    return client;
}

static void refuse_folder(const char *folder, struct problem *problem)
{
    if (access(folder, X_OK) != 0 && errno == EACCES)
        problem_set(problem, 403, NULL,
                    "The gateway in %s is another user's. Run this with sudo, or set POSTERN_URL "
                    "and POSTERN_TOKEN.",
                    folder);
    else
        problem_set(problem, 422, NULL,
                    "No gateway's address can be read in %s. Name its data folder with --data, or "
                    "set POSTERN_URL and POSTERN_TOKEN.",
                    folder);
}

/* The local gateway is known by its key, since its certificate is seldom for its own address. */
static void trust_local(struct client *client, const char *folder)
{
    g_autofree char *pin = credentials_find_pin(folder);
    if (!pin || curl_easy_setopt(client->handle, CURLOPT_PINNEDPUBLICKEY, pin) != CURLE_OK)
        return;
    curl_easy_setopt(client->handle, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(client->handle, CURLOPT_SSL_VERIFYHOST, 0L);
}

struct client *client_open(const struct client_options *options, struct problem *problem)
{
    struct problem ignored;
    g_autofree char *folder =
        options->data ? g_strdup(options->data) : presence_find(options->url ? &ignored : problem);
    g_autofree char *local = folder ? credentials_find_url(folder) : NULL;
    g_autofree char *url = g_strdup(options->url ? options->url : local);
    if (!url) {
        if (folder)
            refuse_folder(folder, problem);
        return NULL;
    }
    for (size_t size = strlen(url); size && url[size - 1] == '/';)
        url[--size] = '\0';
    /* The local gateway's token must not go to another. */
    g_autofree char *token =
        credentials_find_token(g_strcmp0(url, local) == 0 ? folder : NULL, problem);
    struct client *client = token ? client_new(url, token) : NULL;
    if (client && options->ca_file)
        curl_easy_setopt(client->handle, CURLOPT_CAINFO, options->ca_file);
    else if (client && g_strcmp0(url, local) == 0)
        trust_local(client, folder);
    return client;
}

const char *client_url(const struct client *client)
{
    return client->url;
}

const char *client_token(const struct client *client)
{
    return client->authorization + strlen(AUTHORIZATION);
}

void client_free(struct client *client)
{
    curl_easy_cleanup(client->handle);
    g_string_free(client->answer, TRUE);
    g_free(client->authorization);
    g_free(client->url);
    g_free(client);
}

const char *client_header(struct client *client, const char *name)
{
    struct curl_header *header = NULL;
    return curl_easy_header(client->handle, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK
               ? header->value
               : NULL;
}

static bool is_cut_off(const struct client_call *call)
{
    return interrupted && !call->despite_interrupt;
}

static CURLcode perform(struct client *client, const struct client_call *call)
{
    const char *type = call->media_type ? call->media_type : "application/json";
    g_autofree char *url = g_strconcat(client->url, call->path, NULL);
    g_autofree char *accept = g_strconcat("Accept: ", type, NULL);
    g_autofree char *content = g_strconcat("Content-Type: ", type, NULL);
    const char *const lines[] = {client->authorization, accept, content, "Expect:", call->header};
    struct curl_slist *headers = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(lines) && lines[i]; i++)
        headers = curl_slist_append(headers, lines[i]);

    CURL *handle = client->handle;
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, call->method);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body.size);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, call->body.data);
    if (!call->body.data)
        curl_easy_setopt(handle, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, (long)(SILENCE_S + call->wait_ms / SECOND_MS));
    curl_easy_setopt(handle, CURLOPT_TIMEOUT, (long)(call->despite_interrupt ? TIDYING_S : 0));
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, (long)call->despite_interrupt);
    g_string_truncate(client->answer, 0);
    CURLcode code = is_cut_off(call) ? CURLE_ABORTED_BY_CALLBACK : curl_easy_perform(handle);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, NULL);
    curl_slist_free_all(headers);
    return code;
}

static void read_refusal(const struct client *client, long status, struct problem *problem)
{
    json_auto_t *document = json_loadb(client->answer->str, client->answer->len, 0, NULL);
    const char *detail = json_string_value(json_object_get(document, "detail"));
    if (detail)
        problem_set(problem, (int)status, NULL, "%s", detail);
    else
        problem_set(problem, STATUS_NO_ANSWER, NULL, "%s answered %ld, and not as Postern does.",
                    client->url, status);
    problem->line = (int)json_integer_value(json_object_get(document, "line"));
}

static const char *describe_failure(const struct client *client, CURLcode code)
{
    bool dropped = code == CURLE_RECV_ERROR || code == CURLE_GOT_NOTHING;
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return "its certificate is not trusted, has expired or is for another host; name a private "
               "authority with --ca-file";
    if (dropped && !client->reached && g_str_has_prefix(client->url, "http:"))
        return "it closed the connection; if it serves TLS, write https://";
    return curl_easy_strerror(code);
}

enum outcome { SUCCEEDED, REFUSED, BUSY, AWAY };

static enum outcome try_once(struct client *client, const struct client_call *call,
                             struct problem *problem)
{
    CURLcode code = perform(client, call);
    if (code != CURLE_OK && is_cut_off(call)) {
        problem_set(problem, 500, NULL, "Interrupted.");
        return REFUSED;
    }
    if (code != CURLE_OK) {
        problem_set(problem, STATUS_NO_ANSWER, NULL, "Cannot reach the gateway at %s: %s.",
                    client->url, describe_failure(client, code));
        bool hopeless = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_WRITE_ERROR ||
                        code == CURLE_SSL_CACERT_BADFILE || code == CURLE_SSL_PINNEDPUBKEYNOTMATCH;
        return hopeless ? REFUSED : AWAY;
    }
    long status = 0;
    curl_easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &status);
    client->reached = true;
    if (status / 100 == 2)
        return SUCCEEDED;

    read_refusal(client, status, problem);
    curl_off_t wait_s = 0;
    curl_easy_getinfo(client->handle, CURLINFO_RETRY_AFTER, &wait_s);
    problem->retry_after_s = (int)CLAMP(wait_s, 0, HOUR_MS / SECOND_MS);
    if (status == 429 || (status == 503 && wait_s > 0))
        return BUSY;
    return status == 408 || (status >= 502 && status <= 504) ? AWAY : REFUSED;
}

bool client_send(struct client *client, const struct client_call *call, struct span *answer,
                 struct problem *problem)
{
    int64_t heard_ms = clock_steady_ms();
    for (int64_t pause_ms = PAUSE_FIRST_MS;; pause_ms = MIN(2 * pause_ms, PAUSE_MAX_MS)) {
        struct problem trouble = {0};
        enum outcome outcome = try_once(client, call, &trouble);
        *answer = (struct span){client->answer->str, client->answer->len};
        if (outcome == SUCCEEDED)
            return true;

        bool expected_back = (client->reached || call->patience_ms == NEVER) &&
                             clock_steady_ms() - heard_ms < call->patience_ms;
        if (outcome == REFUSED || !call->patience_ms || (outcome == AWAY && !expected_back)) {
            *problem = trouble;
            return false;
        }
        if (pause_ms == PAUSE_FIRST_MS)
            progress_say("%s Waiting to try again.", trouble.detail);
        /* Unlike g_usleep, this ends at an interrupt. */
        poll(NULL, 0, (int)MAX(trouble.retry_after_s * SECOND_MS, pause_ms));
        if (outcome == BUSY)
            heard_ms = clock_steady_ms();
    }
}
