/* How the load process fails: a measurement that went wrong has nothing worth unwinding. */
#pragma once

#include <glib.h>

/* Prints the reason and exits with status 2. */
G_NORETURN void fatal(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Returns a system call's result, or exits with errno's text if it is negative. */
int must(int result, const char *action);
