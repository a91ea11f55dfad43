/* The list of commands, in the order that help gives them. */
#include "app/command.h"

#include <string.h>

/* clang-format off */
const struct command *const commands[] = {
    &serve_command,
    &demo_command,
    &export_command,
    &import_command,
    &backup_command,
    &restore_command,
    &check_command,
    &completion_command,
    &manual_command,
    NULL,
};
/* clang-format on */

static const struct command *command_named(const char *name)
{
    const struct command *const *each = commands;
    while (*each && g_ascii_strcasecmp((*each)->name, name) != 0)
        each++;
    return *each;
}

const struct command *command_find(char **words)
{
    if (strchr(words[0], ' '))
        return NULL;
    g_autofree char *both = g_strjoin(" ", words[0], words[1], NULL);
    const struct command *command = command_named(both);
    return command ? command : command_named(words[0]);
}

bool command_is_under(const struct command *command, const struct command *parent)
{
    if (!parent)
        return !strchr(command->name, ' ');
    return g_str_has_prefix(command->name, parent->name) &&
           command->name[strlen(parent->name)] == ' ';
}
