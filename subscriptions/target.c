#include "subscriptions/target.h"

#include "core/emit.h"
#include "core/span.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

/* The caller frees it. NULL if the URL has no such part. */
static char *part_of(CURLU *url, CURLUPart part, unsigned flags)
{
    char *text = NULL;
    curl_url_get(url, part, &text, flags);
    char *copy = g_strdup(text);
    curl_free(text);
    return copy;
}

static void target_clear(void *slot)
{
    struct target *target = slot;
    g_free(target->written);
    g_free(target->shown);
    g_free(target->concealed);
    g_free(target->url);
    g_free(target->authorization);
    g_free(target->host);
    *target = (struct target){.hidden = target->hidden};
}

static void drop_credentials(CURLU *url)
{
    curl_url_set(url, CURLUPART_USER, NULL, 0);
    curl_url_set(url, CURLUPART_PASSWORD, NULL, 0);
}

static const char *take_credentials(struct target *target, CURLU *url)
{
    g_autofree char *raw_user = part_of(url, CURLUPART_USER, 0);
    g_autofree char *raw_password = part_of(url, CURLUPART_PASSWORD, 0);
    if (!raw_user && !raw_password) {
        target->shown = g_strdup(target->written);
        return NULL;
    }
    g_autofree char *user = g_uri_unescape_string(raw_user ? raw_user : "", NULL);
    g_autofree char *password = g_uri_unescape_string(raw_password ? raw_password : "", NULL);
    if (!user || !password)
        return "has a bad % escape in its credentials; write a percent sign as %25";
    if (strcmp(*password ? password : user, MASK) == 0)
        return "has the mask *** where its password belongs; give the real one";

    g_autofree char *pair = g_strconcat(user, ":", password, NULL);
    g_autofree char *encoded = g_base64_encode((const guchar *)pair, strlen(pair));
    target->authorization = g_strconcat("authorization: Basic ", encoded, NULL);

    /* A user name with no password is a token. */
    curl_url_set(url, *password ? CURLUPART_PASSWORD : CURLUPART_USER, MASK, 0);
    target->shown = part_of(url, CURLUPART_URL, 0);
    drop_credentials(url);
    return NULL;
}

static const char *take_host(struct target *target, CURLU *url)
{
    g_autofree char *host = part_of(url, CURLUPART_HOST, 0);
    g_autofree char *zone = part_of(url, CURLUPART_ZONEID, 0);
    g_autofree char *port = part_of(url, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    target->port = port ? (int)strtol(port, NULL, 10) : 0;
    if (!host || zone || target->port == 0)
        return "needs a host, with no zone, and a port from 1 to 65535";

    target->literal = address_parse(host, &target->address);
    target->host = target->literal ? g_strdup(host) : g_hostname_to_ascii(host);
    if (!target->literal &&
        (!target->host || strlen(target->host) > 253 ||
         target->host[strspn(target->host, G_CSET_a_2_z G_CSET_DIGITS "-._")] != '\0' ||
         curl_url_set(url, CURLUPART_HOST, target->host, 0) != CURLUE_OK))
        return "has a host that is neither a name nor an address";
    return NULL;
}

static const char *conceal(struct target *target, CURLU *url)
{
    curl_url_set(url, CURLUPART_PATH, "/" MASK, 0);
    curl_url_set(url, CURLUPART_QUERY, NULL, 0);
    curl_url_set(url, CURLUPART_FRAGMENT, NULL, 0);
    target->concealed = part_of(url, CURLUPART_URL, 0);
    return g_strcmp0(target->concealed, target->url) == 0
               ? "has the mask *** where its path belongs; give the real one"
               : NULL;
}

static const char *target_parse(struct target *target)
{
    const char *text = target->written;
    if (g_ascii_strncasecmp(text, "http://", 7) != 0 &&
        g_ascii_strncasecmp(text, "https://", 8) != 0)
        return "must start with http:// or https://";
    if (strlen(text) > URL_MAX)
        return "is longer than 4096 bytes";

    /* Only the path and query are escaped: a host in another script is converted instead. */
    const char *host = strstr(text, "//") + 2;
    const char *path = host + strcspn(host, "/?#");
    g_autoptr(GString) ascii = g_string_new_len(text, path - text);
    for (; *path; path++)
        g_string_append_printf(ascii, *path & 0x80 ? "%%%02X" : "%c", (guchar)*path);

    g_autoptr(CURLU) url = curl_url();
    CURLUcode code =
        *host == '/' ? CURLUE_NO_HOST : curl_url_set(url, CURLUPART_URL, ascii->str, 0);
    if (code != CURLUE_OK)
        return "is not a valid URL; check its host and port, and write a space as %20";
    const char *complaint = take_credentials(target, url);
    if (!complaint)
        complaint = take_host(target, url);
    target->url = part_of(url, CURLUPART_URL, 0);
    return complaint ? complaint : conceal(target, url);
}

static bool parse_field(void *slot, const json_t *value, const char *name, struct problem *problem)
{
    struct target *target = slot;
    if (!json_is_string(value))
        return problem_set(problem, 422, name, "%s must be a string.", name);
    struct span trimmed = span_trim(span_of_text(json_string_value(value)));
    g_autofree char *written = g_strndup(trimmed.data, trimmed.size);
    if (g_strcmp0(written, target->shown) == 0 || g_strcmp0(written, target->concealed) == 0)
        return true;

    target_clear(target);
    target->written = g_steal_pointer(&written);
    const char *complaint = target_parse(target);
    return !complaint || problem_set(problem, 422, name, "%s %s.", name, complaint);
}

static void emit_field(GString *out, const char *name, const void *slot, enum audience audience)
{
    const struct target *target = slot;
    const char *shown = target->hidden ? target->concealed : target->shown;
    emit_text(out, name, audience == FOR_STORE ? target->written : shown);
}

const struct field_custom target_field = {parse_field, emit_field, target_clear,
                                          .shape = "string?"};

static char *origin_of(CURLU *url)
{
    g_autofree char *scheme = part_of(url, CURLUPART_SCHEME, 0);
    g_autofree char *host = part_of(url, CURLUPART_HOST, 0);
    g_autofree char *port = part_of(url, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    return g_strconcat("", scheme, " ", host, " ", port, NULL);
}

char *target_resolve_same_origin(const struct target *target, const char *location)
{
    g_autoptr(CURLU) url = curl_url();
    if (!target->url || strlen(location) > URL_MAX ||
        curl_url_set(url, CURLUPART_URL, target->url, 0) != CURLUE_OK)
        return NULL;
    g_autofree char *before = origin_of(url);
    if (curl_url_set(url, CURLUPART_URL, location, 0) != CURLUE_OK)
        return NULL;
    g_autofree char *after = origin_of(url);
    drop_credentials(url);
    return g_ascii_strcasecmp(before, after) == 0 ? part_of(url, CURLUPART_URL, 0) : NULL;
}
