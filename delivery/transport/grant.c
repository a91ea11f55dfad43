#include "delivery/transport/grant.h"

#include <string.h>

#define FAILURE "no OAuth token: "

enum { USUAL_LIFETIME_S = 3600, LIFETIME_MAX_S = 86400 };

static void add_parameter(GString *form, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(form, "&%s=", name);
    g_string_append_uri_escaped(form, value, NULL, FALSE);
}

/* Unlike elsewhere, OAuth has each half escaped before they are joined. */
static void add_basic_header(struct errand *errand, const struct oauth *oauth)
{
    g_autoptr(GString) pair = g_string_new(NULL);
    g_string_append_uri_escaped(pair, oauth->client_id, NULL, FALSE);
    g_string_append_uri_escaped(g_string_append_c(pair, ':'), oauth->client_secret, NULL, FALSE);
    g_autofree char *encoded = g_base64_encode((const guchar *)pair->str, pair->len);
    g_autofree char *value = g_strconcat("Basic ", encoded, NULL);
    errand_add_header(errand, "authorization", value);
}

struct errand *grant_request(struct subscription *subscription)
{
    const struct oauth *oauth = &subscription->oauth;
    struct errand *errand = errand_new(subscription, &oauth->token_url, "POST");
    errand_add_header(errand, "accept", "application/json");
    errand->form = g_string_new("grant_type=client_credentials");
    add_parameter(errand->form, "scope", oauth->scope);
    add_parameter(errand->form, "audience", oauth->audience);
    add_parameter(errand->form, "resource", oauth->resource);
    if (oauth->authentication == CLIENT_BASIC && oauth->client_secret) {
        add_basic_header(errand, oauth);
    } else {
        add_parameter(errand->form, "client_id", oauth->client_id);
        add_parameter(errand->form, "client_secret", oauth->client_secret);
    }
    return errand;
}

/* Only the standard's own codes are repeated, as a server may quote the request in anything else.
 */
static char *describe_refusal(int status, const json_t *answer)
{
    static const char *const codes[] = {
        "invalid_request", "invalid_client",      "invalid_grant",
        "invalid_scope",   "unauthorized_client", "unsupported_grant_type",
        "access_denied",   "invalid_target",      NULL,
    };
    const char *code = json_string_value(json_object_get(answer, "error"));
    bool known = code && g_strv_contains(codes, code);
    return g_strdup_printf(FAILURE "the token URL answered %d%s%s", status, known ? ", " : "",
                           known ? code : "");
}

/* Some servers send it as a string. */
static int64_t lifetime_of(const json_t *answer)
{
    const json_t *value = json_object_get(answer, "expires_in");
    double seconds = json_is_number(value)   ? json_number_value(value)
                     : json_is_string(value) ? g_ascii_strtod(json_string_value(value), NULL)
                                             : 0;
    return (int64_t)((seconds > 0 ? CLAMP(seconds, 1, LIFETIME_MAX_S) : USUAL_LIFETIME_S) * 1000);
}

static bool fits_in_header(const char *token)
{
    size_t length = 0;
    while (g_ascii_isgraph(token[length]))
        length++;
    return length > 0 && !token[length];
}

struct grant grant_read(const struct errand *errand)
{
    const struct transfer *transfer = &errand->transfer;
    if (!transfer->status)
        return (struct grant){.error = g_strconcat(FAILURE, transfer->error, NULL)};
    struct span text = errand_answer(errand);
    json_auto_t *answer = json_loadb(text.data, text.size, 0, NULL);
    if (transfer->status / 100 != 2)
        return (struct grant){.error = describe_refusal(transfer->status, answer)};

    const char *token = json_string_value(json_object_get(answer, "access_token"));
    const char *type = json_string_value(json_object_get(answer, "token_type"));
    if (!token || !fits_in_header(token))
        return (struct grant){.error = g_strdup(FAILURE "the token URL's answer is not JSON of up "
                                                        "to 16 KiB with a usable access_token")};
    if (type && g_ascii_strcasecmp(type, "bearer") != 0)
        return (struct grant){.error = g_strdup(FAILURE "the token_type is not Bearer")};
    return (struct grant){g_strdup(token), .lifetime_ms = lifetime_of(answer)};
}
