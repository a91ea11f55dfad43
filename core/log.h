/* One line on standard error for each call, from any thread. Never pass a secret, URL or payload.
 */
#pragma once

#include <glib.h>

void log_line(const char *level, const char *format, ...) G_GNUC_PRINTF(2, 3);

#define log_info(...) log_line("info", __VA_ARGS__)
#define log_warning(...) log_line("warning", __VA_ARGS__)
#define log_error(...) log_line("error", __VA_ARGS__)
