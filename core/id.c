#include "core/id.h"

#include <glib.h>
#include <string.h>

enum { SEQUENCE_BITS = 12 };

int64_t id_after(int64_t last, int64_t now_ms)
{
    return MAX(last + 1, id_floor(now_ms));
}

int64_t id_floor(int64_t time_ms)
{
    return time_ms << SEQUENCE_BITS;
}

int64_t id_time_ms(int64_t id)
{
    return id >> SEQUENCE_BITS;
}

const char *id_format(const char *prefix, int64_t id, char text[ID_TEXT_SIZE])
{
    char *end = g_stpcpy(text, prefix);
    for (int digit = ID_DIGITS - 1; digit >= 0; digit--)
        *end++ = "0123456789abcdef"[(id >> (4 * digit)) & 15];
    *end = '\0';
    return text;
}

static int64_t parse_with(const char *prefix, const char *text)
{
    size_t skip = strlen(prefix);
    guint64 id = 0;
    if (g_ascii_strncasecmp(text, prefix, skip) != 0 || strlen(text) != skip + ID_DIGITS ||
        !g_ascii_string_to_unsigned(text + skip, 16, 1, INT64_MAX, &id, NULL))
        return 0;
    return (int64_t)id;
}

int64_t id_parse(const char *prefix, const char *text)
{
    int64_t id = parse_with(prefix, text);
    if (!id && strcmp(prefix, ID_EVENT) == 0)
        return parse_with(ID_MESSAGE, text);
    return !id && strcmp(prefix, ID_SUBSCRIPTION) == 0 ? parse_with(ID_ENDPOINT, text) : id;
}

int compare_ids(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a;
    int64_t second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

unsigned hash_id(const void *id)
{
    return (unsigned)(*(const uint64_t *)id * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}
