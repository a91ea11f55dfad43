#include "app/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum { USUAL_COLUMNS = 120 };

static bool is_command(gunichar character)
{
    return g_unichar_iscntrl(character) || (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static bool is_layout(const char *at, const char *end)
{
    return *at == '\n' || *at == '\t' || (*at == '\r' && at + 1 < end && at[1] == '\n');
}

static void append_escaped(GString *out, struct span text, bool keep_layout)
{
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        gunichar character = *at ? g_utf8_get_char_validated(at, end - at) : 0;
        if (!g_unichar_validate(character)) {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*at++);
            continue;
        }
        if (!is_command(character) || (keep_layout && is_layout(at, end)))
            g_string_append_unichar(out, character);
        else if (character == '\n')
            g_string_append(out, "\\n");
        else
            g_string_append_printf(out, "\\u%04x", character);
        at = g_utf8_next_char(at);
    }
}

void terminal_append(GString *out, struct span text)
{
    append_escaped(out, text, false);
}

static bool write_all(FILE *stream, struct span data)
{
    return !data.size || fwrite(data.data, 1, data.size, stream) == data.size;
}

bool terminal_print(FILE *stream, struct span text)
{
    g_autoptr(GString) escaped = g_string_new(NULL);
    append_escaped(escaped, text, true);
    return write_all(stream, (struct span){escaped->str, escaped->len});
}

bool terminal_pass(FILE *stream, struct span data)
{
    return (isatty(fileno(stream)) ? terminal_print : write_all)(stream, data);
}

size_t character_columns(gunichar character)
{
    return g_unichar_iszerowidth(character) ? 0 : 1 + (size_t)g_unichar_iswide(character);
}

size_t terminal_columns(void)
{
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : USUAL_COLUMNS;
}
