#include "delivery/origins/verify.h"

#include "core/units.h"

#include <openssl/hmac.h>
#include <string.h>

#define SEPARATORS " \t,;"

/* As seconds this is in the year 5138, and as milliseconds in 1973. */
#define MILLISECONDS_FROM INT64_C(100000000000)

/* Anyone can send a header, so the work that one causes is bounded. */
enum { SIGNATURES_MAX = 32 };

static const char *previous_secret(const struct source *source, int64_t now_ms)
{
    return now_ms < source->previous_until_ms ? source->previous_secret : NULL;
}

/* Steps through a header like "t=1,v1=a,v1=b", and returns what next follows `prefix`, or NULL. */
static char *next_item(const char **at, const char *prefix)
{
    while (*(*at += strspn(*at, SEPARATORS))) {
        bool wanted = g_ascii_strncasecmp(*at, prefix, strlen(prefix)) == 0;
        const char *value = wanted ? *at + strlen(prefix) : *at;
        *at = value + strcspn(value, SEPARATORS);
        if (wanted)
            return g_strndup(value, (size_t)(*at - value));
    }
    return NULL;
}

static bool is_spelling_of(const char *text, const uint8_t *mac, size_t size)
{
    char hex[2 * EVP_MAX_MD_SIZE];
    for (size_t i = 0; i < 2 * size; i++)
        hex[i] = "0123456789abcdef"[mac[i / 2] >> (i % 2 ? 0 : 4) & 15];
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_autofree char *base64 = g_base64_encode(mac, size);
    return secrets_equal(span_of_text(lower), (struct span){hex, 2 * size}) ||
           secrets_equal(span_of_text(text), span_of_text(base64));
}

static bool header_has_mac(const char *header, const char *prefix, const uint8_t *mac, size_t size)
{
    for (int i = 0; i < SIGNATURES_MAX; i++) {
        g_autofree char *item = next_item(&header, prefix);
        if (!item || is_spelling_of(item, mac, size))
            return item != NULL;
    }
    return false;
}

static bool is_signed_with(const struct source *source, const char *secret, const char *header,
                           const GString *content)
{
    struct scheme scheme = source_scheme(source);
    const char *algorithm = algorithm_names[scheme.algorithm];
    g_autoptr(GBytes) bytes = secret ? source_key(source, secret) : NULL;
    struct span key = span_of_bytes(bytes);
    uint8_t mac[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    if (!key.size || !HMAC(EVP_get_digestbyname(algorithm), key.data, (int)key.size,
                           (const uint8_t *)content->str, content->len, mac, &size))
        return false;
    if (scheme.signature_prefix)
        return header_has_mac(header, scheme.signature_prefix, mac, size);
    g_autofree char *label = g_strconcat(algorithm, "=", NULL);
    return header_has_mac(header, "", mac, size) || header_has_mac(header, label, mac, size);
}

static const char *require_header(const struct webhook *webhook, const char *name,
                                  const char *other_name, struct problem *problem)
{
    const char *value = webhook_header(webhook, name);
    if (!value && other_name)
        value = webhook_header(webhook, other_name);
    if (!value)
        problem_set(problem, 401, name, "The header %s is missing. Does the sender have a secret?",
                    name);
    return value;
}

static bool timestamp_parse(const char *text, int64_t *time_ms)
{
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, &number, NULL))
        return time_parse(text, time_ms);
    *time_ms = (int64_t)number * (number < MILLISECONDS_FROM ? SECOND_MS : 1);
    return true;
}

static bool read_timestamp(const struct source *source, struct webhook *webhook, int64_t *signed_ms,
                           struct problem *problem)
{
    struct scheme scheme = source_scheme(source);
    const char *header =
        require_header(webhook, scheme.timestamp_header,
                       providers[source->provider].other_timestamp_header, problem);
    if (!header)
        return false;
    webhook->timestamp = scheme.timestamp_prefix ? next_item(&header, scheme.timestamp_prefix)
                                                 : g_strstrip(g_strdup(header));
    return (webhook->timestamp && timestamp_parse(webhook->timestamp, signed_ms)) ||
           problem_set(problem, 401, scheme.timestamp_header,
                       "The header %s has no timestamp that can be read.", scheme.timestamp_header);
}

static bool check_age(const struct source *source, int64_t age_ms, struct problem *problem)
{
    char tolerance[UNIT_TEXT_SIZE];
    return ABS(age_ms) <= source->tolerance_ms ||
           problem_set(problem, 401, source_scheme(source).timestamp_header,
                       "The timestamp is more than %s in the %s. Are both clocks right?",
                       duration_format(source->tolerance_ms, tolerance),
                       age_ms > 0 ? "past" : "future");
}

bool verify_signature(const struct source *source, struct webhook *webhook, int64_t now_ms,
                      struct problem *problem)
{
    struct scheme scheme = source_scheme(source);
    int64_t signed_ms = now_ms;
    const char *header =
        require_header(webhook, scheme.signature_header,
                       providers[source->provider].other_signature_header, problem);
    if (!header ||
        (scheme.timestamp_header && !read_timestamp(source, webhook, &signed_ms, problem)))
        return false;

    g_autoptr(GString) content = webhook_follow(webhook, scheme.signed_content);
    if (!content)
        return problem_set(problem, 401, NULL, "A header that the signature covers is missing.");
    if (!is_signed_with(source, source->secret, header, content) &&
        !is_signed_with(source, previous_secret(source, now_ms), header, content))
        return problem_set(problem, 401, scheme.signature_header,
                           "The signature does not match. Do both sides have the same secret?");
    return check_age(source, now_ms - signed_ms, problem);
}

static bool is_token(const struct source *source, struct span given, int64_t now_ms)
{
    const char *previous = previous_secret(source, now_ms);
    given = span_trim(given);
    return secrets_equal(given, span_of_text(source->secret)) ||
           (previous && secrets_equal(given, span_of_text(previous)));
}

/* Some senders can only put "user:password@" in the URL. */
static bool is_basic_password(const struct source *source, const char *encoded, int64_t now_ms)
{
    g_autoptr(GBytes) bytes = base64_decode(encoded);
    struct span pair = span_of_bytes(bytes);
    const char *colon = pair.size ? memchr(pair.data, ':', pair.size) : NULL;
    return colon &&
           is_token(source, (struct span){colon + 1, (size_t)(pair.data + pair.size - colon - 1)},
                    now_ms);
}

bool verify_token(const struct source *source, const char *given, int64_t now_ms,
                  struct problem *problem)
{
    const char *header = source_scheme(source).signature_header;
    if (!given)
        return problem_set(problem, 401, header,
                           "Send this source's token, in the header %s or as ?token=.", header);
    return is_token(source, span_of_text(given), now_ms) ||
           (g_ascii_strncasecmp(given, "Bearer ", 7) == 0 &&
            is_token(source, span_of_text(given + 7), now_ms)) ||
           (g_ascii_strncasecmp(given, "Basic ", 6) == 0 &&
            is_basic_password(source, given + 6, now_ms)) ||
           problem_set(problem, 401, header, "This is not the source's token.");
}
