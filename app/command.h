/* The commands of the program. Parsing, help, completions and the man page all read these tables.
 */
#pragma once

#include "core/fields.h"

#define DEFAULT_DATA_FOLDER "postern-data"
#define SERVICE_DATA_FOLDER "/var/lib/postern"

enum exit_code { EXIT_USAGE = 2, EXIT_AWAY, EXIT_DENIED, EXIT_ABSENT, EXIT_NEGATIVE };

/* By exit code. Ends with NULL. */
extern const char *const exit_meanings[];

/* A problem's status decides the exit code. These two are not from any gateway's answer. */
enum {
    STATUS_NEGATIVE = 424, /* the command did its work, and what it found is bad news */
    STATUS_NO_ANSWER = 502,
};

struct command {
    const char *name;     /* one word, or two for a command under another */
    const char *operands; /* a word for each, in brackets if it is optional; or NULL */
    const char *summary;
    const char *details;  /* a paragraph, or NULL */
    const char *examples; /* lines, or NULL */
    /*
     * Each can also be set by a POSTERN_ variable. A custom one is parsed from a JSON string, and
     * with FIELD_LIST once for each time that it is given.
     */
    const struct field *flags;
    const char *short_flag;    /* the name of one that may be given by its first letter, or NULL */
    const char *explicit_flag; /* the name of one that no variable sets, or NULL */
    size_t size;               /* of the struct that the flags fill */
    bool (*run)(void *flags, char *const *operands, struct problem *problem);
};

extern const struct field no_flags[];

extern const struct command serve_command, demo_command, backup_command, restore_command,
    check_command, migrate_command, export_command, import_command, completion_command,
    manual_command;

/* Ends with NULL. */
extern const struct command *const commands[];

/* The command that the first word, or the first two, name; or NULL. */
const struct command *command_find(char **words);

/* With no parent, whether its name is one word. */
bool command_is_under(const struct command *command, const struct command *parent);

/* The letter that stands for a flag, or zero. */
char command_letter(const struct command *command, const struct field *flag);

/* `argv` starts with the last word of the command's name. Returns the exit code. */
int command_run(const struct command *command, char **argv);
