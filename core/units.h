/* Durations, sizes and rates as people write them. Safe on any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

enum { UNIT_TEXT_SIZE = 48 };

/* So many in each period. A count of zero means no limit. */
struct rate {
    int64_t count;
    int64_t period_ms;
};

/* "500ms", "1.5s", "5 m", "2h", "3d". Only zero may come without a unit. */
bool duration_parse(const char *text, int64_t *duration_ms);
const char *duration_format(int64_t duration_ms, char text[UNIT_TEXT_SIZE]);

/* "4096", "64KiB", "10GB". K, M, G and T alone are powers of 1,024. */
bool size_parse(const char *text, int64_t *bytes);
const char *size_format(int64_t bytes, char text[UNIT_TEXT_SIZE]);

/* "10/s", "30/m", "5/10s". */
bool rate_parse(const char *text, struct rate *rate);
const char *rate_format(struct rate rate, char text[UNIT_TEXT_SIZE]);

enum { INTEGER_TEXT_SIZE = 24 };

/* In decimal, at a tenth of the cost of printf. */
const char *integer_format(int64_t value, char text[INTEGER_TEXT_SIZE]);
