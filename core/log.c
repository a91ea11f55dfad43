#include "core/log.h"

#include "core/clock.h"
#include "core/emit.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const char *const log_format_names[] = {"text", "json", NULL};

static enum log_format chosen_format;

void log_set_format(enum log_format format)
{
    chosen_format = format;
}

static void write_json_fields(GString *line, const struct log_field *fields)
{
    for (; fields->name; fields++) {
        if (fields->text)
            emit_text(line, fields->name, fields->text);
        else
            emit_integer(line, fields->name, fields->number);
    }
}

static void write_text_field(GString *line, const struct log_field *field)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.:";
    g_string_append_printf(line, " %s=", field->name);
    if (!field->text) {
        g_string_append_printf(line, "%" PRId64, field->number);
    } else if (*field->text && !field->text[strspn(field->text, plain)]) {
        g_string_append(line, field->text);
    } else {
        g_autoptr(GString) quoted = g_string_new(NULL);
        emit_text(quoted, NULL, field->text);
        g_string_append(line, quoted->str);
    }
}

void log_fields(const char *level, const char *message, const struct log_field *fields)
{
    char now[TIME_TEXT_SIZE];
    time_format(clock_wall_ms(), now);
    g_autoptr(GString) line = g_string_new(NULL);
    if (chosen_format == LOG_JSON) {
        emit_open(line, NULL, '{');
        emit_text(line, "time", now);
        emit_text(line, "level", level);
        emit_text(line, "message", message);
        write_json_fields(line, fields);
        emit_close(line, '}');
    } else {
        g_string_printf(line, "%s %s %s", now, level, message);
        for (; fields->name; fields++)
            write_text_field(line, fields);
    }

    /* Text from outside must not start a line of its own or steer a terminal. */
    for (char *at = line->str; *at; at++)
        if (g_ascii_iscntrl(*at))
            *at = '?';
    fprintf(stderr, "%s\n", line->str);
}

void log_line(const char *level, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    log_fields(level, message, &(struct log_field){0});
}
