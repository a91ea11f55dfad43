/* Borrowed bytes with no terminator. A span whose data is NULL stands for "not found". */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct span {
    const char *data;
    size_t size;
};

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

static inline struct span span_skip(struct span span, size_t size)
{
    return (struct span){span.data + size, span.size - size};
}

static inline bool span_starts_with(struct span span, struct span prefix)
{
    return span.data && span.size >= prefix.size &&
           memcmp(span.data, prefix.data, prefix.size) == 0;
}

/* Returns what precedes the separator and leaves `rest` after it, or as it was if there is none. */
static inline struct span span_cut(struct span *rest, const char *separator)
{
    struct span wanted = span_of(separator);
    struct span tail = *rest;
    const char *candidate;

    /* memmem takes longer to set up than memchr takes to cross a header line. */
    while (tail.size > 0 && (candidate = memchr(tail.data, separator[0], tail.size))) {
        tail = span_skip(tail, (size_t)(candidate - tail.data));
        if (span_starts_with(tail, wanted)) {
            struct span before = {rest->data, rest->size - tail.size};
            *rest = span_skip(tail, wanted.size);
            return before;
        }
        tail = span_skip(tail, 1);
    }
    return (struct span){0};
}

/* The decimal number that the span starts with, or -1. */
static inline int64_t span_number(struct span span)
{
    const size_t most_digits = 18;
    int64_t number = 0;
    size_t digits = 0;

    while (digits < span.size && span.data[digits] >= '0' && span.data[digits] <= '9') {
        if (digits == most_digits)
            return -1;
        number = number * 10 + (span.data[digits++] - '0');
    }
    return digits ? number : -1;
}
