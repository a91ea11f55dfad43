#include "app/progress.h"

#include "app/terminal.h"
#include "core/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

enum { REDRAW_MS = 100 };

/* There is one terminal. */
static struct {
    int64_t first_ms, first_events;
    int64_t drawn_ms; /* 0 while there is no line */
} line;

void progress_show(const char *verb, int64_t events, const char *detail)
{
    int64_t now_ms = clock_steady_ms();
    if (now_ms - line.drawn_ms < REDRAW_MS || !isatty(STDERR_FILENO))
        return;
    if (!line.first_ms) {
        line.first_ms = now_ms;
        line.first_events = events;
    }
    line.drawn_ms = now_ms;
    int64_t rate = (events - line.first_events) * SECOND_MS / MAX(now_ms - line.first_ms, 1);
    fprintf(stderr, CLEAR_LINE "%s: %" PRId64 " events, %" PRId64 "/s%s%s", verb, events, rate,
            detail ? ", " : "", detail ? detail : "");
}

void progress_clear(void)
{
    if (line.drawn_ms)
        fputs(CLEAR_LINE, stderr);
    line.drawn_ms = 0;
}

void progress_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_vprintf(text, format, arguments);
    va_end(arguments);
    progress_clear();
    terminal_print(stderr, span_of_text(g_string_append_c(text, '\n')->str));
}
