/* One line on standard error for each call, from any thread. Never pass a secret, URL or payload.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

enum log_format { LOG_TEXT, LOG_JSON };
extern const char *const log_format_names[];

/* Before any other thread starts. */
void log_set_format(enum log_format format);

void log_line(const char *level, const char *format, ...) G_GNUC_PRINTF(2, 3);

#define log_info(...) log_line("info", __VA_ARGS__)
#define log_warning(...) log_line("warning", __VA_ARGS__)
#define log_error(...) log_line("error", __VA_ARGS__)

struct log_field {
    const char *name;
    const char *text; /* if NULL, the value is the number */
    int64_t number;
};

/* `fields` ends with one that has no name. */
void log_fields(const char *level, const char *message, const struct log_field *fields);
