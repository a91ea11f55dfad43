#include "payloads.h"

#include "fatal.h"

#include <inttypes.h>

#define RUN_MEMBER "{\"run\":\""

enum { EVENT_DIGITS = 10 };

/* A payload is the opening, the event's number and one of the endings. */
struct payloads {
    GString *opening;
    GArray *endings; /* of struct span, each owning its bytes */
    bool reshaped;
};

static void add_ending(struct payloads *payloads, const char *members)
{
    struct span ending = span_of(g_strconcat("\",", members, NULL));

    g_array_append_val(payloads->endings, ending);
}

static void load_endings(struct payloads *payloads, const char *path)
{
    char *text = NULL;
    char *position = NULL;
    GError *error = NULL;

    if (!g_file_get_contents(path, &text, NULL, &error))
        fatal("%s", error->message);
    for (char *line = strtok_r(text, "\n", &position); line;
         line = strtok_r(NULL, "\n", &position)) {
        if (!g_str_has_prefix(line, "{\""))
            fatal("each line of %s must be a compact JSON object with a member", path);
        add_ending(payloads, line + 1);
    }
    if (payloads->endings->len == 0)
        fatal("%s holds no payload", path);
    g_free(text);
}

/* Random letters, so that shifted or repeated bytes do not pass for the original. */
static void generate_ending(struct payloads *payloads, size_t payload_bytes)
{
    GString *members = g_string_new("\"data\":\"");
    size_t other_bytes = payloads->opening->len + EVENT_DIGITS + strlen("\",") + strlen("\"}");

    while (members->len + other_bytes < payload_bytes)
        g_string_append_c(members, (char)g_random_int_range('a', 'z' + 1));
    g_string_append(members, "\"}");
    add_ending(payloads, members->str);
    g_string_free(members, TRUE);
}

struct payloads *payloads_new(const struct options *options)
{
    struct payloads *payloads = g_new(struct payloads, 1);

    payloads->reshaped = options->reshaped;
    payloads->opening = g_string_new(NULL);
    g_string_printf(payloads->opening, RUN_MEMBER "%08x\",\"event\":\"", g_random_int());
    payloads->endings = g_array_new(FALSE, FALSE, sizeof(struct span));
    if (options->payload_file)
        load_endings(payloads, options->payload_file);
    else
        generate_ending(payloads, (size_t)options->payload_bytes);
    return payloads;
}

static struct span ending_of(const struct payloads *payloads, int64_t event)
{
    return g_array_index(payloads->endings, struct span, event % payloads->endings->len);
}

void payloads_free(struct payloads *payloads)
{
    for (unsigned i = 0; i < payloads->endings->len; i++)
        g_free((char *)ending_of(payloads, i).data);
    g_array_free(payloads->endings, TRUE);
    g_string_free(payloads->opening, TRUE);
    g_free(payloads);
}

size_t payloads_size(const struct payloads *payloads, int64_t event)
{
    return payloads->opening->len + EVENT_DIGITS + ending_of(payloads, event).size;
}

void payloads_append(const struct payloads *payloads, int64_t event, GString *buffer)
{
    struct span ending = ending_of(payloads, event);
    char digits[EVENT_DIGITS + 1];

    g_snprintf(digits, sizeof digits, "%0*" PRId64, EVENT_DIGITS, event);
    g_string_append(buffer, payloads->opening->str);
    g_string_append(buffer, digits);
    g_string_append_len(buffer, ending.data, (gssize)ending.size);
}

enum payload_verdict payloads_check(const struct payloads *payloads, struct span *bytes,
                                    int64_t *event)
{
    struct span opening = {payloads->opening->str, payloads->opening->len};

    if (!span_starts_with(*bytes, span_of(RUN_MEMBER)))
        return PAYLOAD_CORRUPT;
    if (!span_starts_with(*bytes, opening))
        return PAYLOAD_OF_ANOTHER_RUN;

    struct span rest = span_skip(*bytes, opening.size);
    *event = span_number(rest);
    if (*event < 0 || rest.size < EVENT_DIGITS)
        return PAYLOAD_CORRUPT;
    if (!payloads->reshaped &&
        !span_starts_with(span_skip(rest, EVENT_DIGITS), ending_of(payloads, *event)))
        return PAYLOAD_CORRUPT;

    *bytes = span_skip(*bytes, payloads->reshaped ? bytes->size : payloads_size(payloads, *event));
    return PAYLOAD_INTACT;
}
