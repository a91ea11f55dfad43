/* The two clocks, and times as text. Safe on any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)
#define NEVER INT64_MAX

enum { TIME_TEXT_SIZE = 32 };

/* Milliseconds since 1970. It can step either way; stored times use it. */
int64_t clock_wall_ms(void);

/* Time since an arbitrary start. It never steps; waits and rates use it. */
int64_t clock_steady_us(void);
int64_t clock_steady_ms(void);

/* Writes RFC 3339 in UTC, with milliseconds, and returns `text`. */
const char *time_format(int64_t time_ms, char text[TIME_TEXT_SIZE]);

/* Reads RFC 3339. A time without an offset is ambiguous, and refused. */
bool time_parse(const char *text, int64_t *time_ms);
