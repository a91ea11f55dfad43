/* A line on standard error that is redrawn as a command works, if that is a terminal. One thread.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Redraws it, at most ten times a second. `detail` may be NULL. */
void progress_show(const char *verb, int64_t events, const char *detail);

/* Takes it away, as must be done before anything else is printed. */
void progress_clear(void);

/* Prints a message in its place, on a terminal or not. */
void progress_say(const char *format, ...) G_GNUC_PRINTF(1, 2);
