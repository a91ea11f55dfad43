#include "core/log.h"

#include "core/clock.h"

#include <stdio.h>

void log_line(const char *level, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    /* Text from outside must not start a line of its own or steer a terminal. */
    for (char *at = message; *at; at++)
        if (g_ascii_iscntrl(*at))
            *at = '?';

    char now[TIME_TEXT_SIZE];
    fprintf(stderr, "%s %s %s\n", time_format(clock_wall_ms(), now), level, message);
}
