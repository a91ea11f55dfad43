/* Describing the commands to people, from their tables. */
#pragma once

#include "app/command.h"

#include <stdio.h>

#define PROGRAM_SUMMARY "a webhook delivery gateway"
#define VARIABLES_NOTE                                                                             \
    "A flag such as --max-disk can also be set by a variable such as POSTERN_MAX_DISK."

/* What stands for the flag's value, such as FILE or DURATION; NULL if it takes none. */
const char *help_placeholder(const struct field *flag);

/* These three are the caller's to free: "-f, --file FILE", its meaning, and "publish TYPE". */
char *help_flag_usage(const struct command *command, const struct field *flag);
char *help_flag_meaning(const struct field *flag);
char *help_command_usage(const struct command *command);

void help_print_overview(FILE *out);
void help_print_command(const struct command *command);
