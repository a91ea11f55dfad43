/* A view of bytes that someone else owns. */
#pragma once

#include <glib.h>

struct span {
    const char *data;
    size_t size;
};

/* NULL gives an empty span. */
struct span span_of_bytes(GBytes *bytes);
struct span span_of_text(const char *text);

/* Without a byte-order mark, or white space at either end. */
struct span span_trim(struct span text);
