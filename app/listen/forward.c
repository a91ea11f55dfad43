/* Passing a request on to a development server. */
#include "app/listen/listener.h"
#include "core/units.h"

#include <curl/curl.h>

#define RESPONSE_BYTES_MAX MIB

static size_t collect(char *data, size_t size, size_t count, void *context)
{
    GString *body = context;
    g_string_append_len(body, data, (gssize)MIN(size * count, RESPONSE_BYTES_MAX - body->len));
    return size * count;
}

static struct curl_slist *copy_headers(char *const *headers)
{
    /* These are about one connection, or ask for an encoding that would not be passed back. */
    const char *const own = "^(host|content-length|transfer-encoding|connection|keep-alive|expect|"
                            "te|upgrade|accept-encoding):";
    /* The empty ones stop libcurl from adding its own. */
    struct curl_slist *list =
        curl_slist_append(curl_slist_append(NULL, "Expect:"), "Content-Type:");
    for (; *headers; headers++)
        if (!g_regex_match_simple(own, *headers, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            list = curl_slist_append(list, *headers);
    return list;
}

void request_forward(const struct bin_request *request, const char *url, struct answer *answer)
{
    struct curl_slist *headers = copy_headers(request->headers);
    CURL *handle = curl_easy_init();
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(handle, CURLOPT_TIMEOUT, (long)FORWARD_TIMEOUT_S);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(handle, CURLOPT_NOBODY, (long)g_str_equal(request->method, "HEAD"));
    if (request->body.size || g_str_equal(request->method, "POST")) {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request->body.data);
    }
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, answer_start(answer, 502));

    CURLcode code = curl_easy_perform(handle);
    long status = 0;
    const char *content_type = NULL;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(handle, CURLINFO_CONTENT_TYPE, &content_type);
    if (code == CURLE_OK) {
        answer->status = (int)status;
        answer->content_type = g_strdup(content_type);
    } else {
        problem_set(&answer->problem, 502, NULL, "Cannot forward it: %s.",
                    curl_easy_strerror(code));
    }
    curl_easy_cleanup(handle);
    curl_slist_free_all(headers);
}
