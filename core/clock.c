#include "core/clock.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

int64_t clock_wall_ms(void)
{
    return g_get_real_time() / 1000;
}

int64_t clock_steady_us(void)
{
    return g_get_monotonic_time();
}

int64_t clock_steady_ms(void)
{
    return clock_steady_us() / 1000;
}

const char *time_format(int64_t time_ms, char text[TIME_TEXT_SIZE])
{
    /* Nearly every call falls in the same second as the one before. */
    static _Thread_local time_t known_second = -1;
    static _Thread_local char known_text[TIME_TEXT_SIZE];

    time_t second = time_ms / SECOND_MS;
    if (second != known_second) {
        struct tm parts;
        strftime(known_text, sizeof known_text, "%Y-%m-%dT%H:%M:%S.", gmtime_r(&second, &parts));
        known_second = second;
    }
    char *end = g_stpcpy(text, known_text);
    for (int unit = 100; unit > 0; unit /= 10)
        *end++ = (char)('0' + time_ms / unit % 10);
    g_stpcpy(end, "Z");
    return text;
}

bool time_parse(const char *text, int64_t *time_ms)
{
    g_autofree char *clean = g_ascii_strup(text, -1);

    /* The plus sign of an offset pasted into a query string arrives as a space. */
    size_t length = strlen(clean);
    if (length > strlen("2000-01-01T00:00 00:00") && clean[length - 6] == ' ')
        clean[length - 6] = '+';

    g_autoptr(GDateTime) parsed = g_date_time_new_from_iso8601(clean, NULL);
    if (!parsed)
        return false;
    /* GLib holds the fraction as a double and can come out a microsecond short. */
    *time_ms =
        g_date_time_to_unix(parsed) * SECOND_MS + (g_date_time_get_microsecond(parsed) + 1) / 1000;
    /* Zero stands for "no time", and a bound must not turn into none. */
    *time_ms += *time_ms == 0;
    return *time_ms > 0;
}
