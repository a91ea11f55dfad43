/* The commands of the program, and their flags. */
#pragma once

#include "core/fields.h"

enum { EXIT_USAGE = 2 };

#define DEFAULT_DATA_FOLDER "postern-data"

struct command {
    const char *name;
    const char *operand; /* how help names the one it takes, in brackets if optional; or NULL */
    const char *summary;
    const struct field *flags; /* each can also be set by a POSTERN_ variable */
    size_t size;               /* of the struct that the flags fill */
    bool (*run)(void *flags, const char *operand, struct problem *problem);
};

extern const struct command serve_command, demo_command, backup_command, restore_command,
    check_command, export_command, import_command;

/* `argv` starts with the command's name. Returns the exit code. */
int command_run(const struct command *command, char **argv);
