#include "fatal.h"

#include <errno.h>
#include <stdlib.h>

void fatal(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_printerr("postern-load: %s\n", g_strdup_vprintf(format, arguments));
    va_end(arguments);
    exit(2);
}

int must(int result, const char *action)
{
    if (result < 0)
        fatal("cannot %s: %s", action, g_strerror(errno));
    return result;
}
