#include "core/span.h"

#include <string.h>

struct span span_of_bytes(GBytes *bytes)
{
    struct span span = {0};
    if (bytes)
        span.data = g_bytes_get_data(bytes, &span.size);
    return span;
}

struct span span_of_text(const char *text)
{
    return (struct span){text, text ? strlen(text) : 0};
}

struct span span_trim(struct span text)
{
    if (text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
        text = (struct span){text.data + 3, text.size - 3};
    while (text.size && g_ascii_isspace(text.data[0]))
        text = (struct span){text.data + 1, text.size - 1};
    while (text.size && g_ascii_isspace(text.data[text.size - 1]))
        text.size--;
    return text;
}
