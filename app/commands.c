/* The list of commands, in the order that help gives them. */
#include "app/configuration/commands.h"
#include "app/remote/commands.h"

#include <string.h>

/* clang-format off */
const struct command *const commands[] = {
    &serve_command,
    &demo_command,
    &publish_command,
    &subscribe_command,
    &subscriptions_command,
    &subscriptions_show_command,
    &subscriptions_update_command,
    &subscriptions_pause_command,
    &subscriptions_resume_command,
    &subscriptions_delete_command,
    &subscriptions_test_command,
    &subscriptions_secret_command,
    &subscriptions_rotate_command,
    &events_command,
    &events_show_command,
    &events_attempts_command,
    &events_explain_command,
    &events_payload_command,
    &events_cancel_command,
    &tail_command,
    &replay_command,
    &status_command,
    &token_command,
    &token_create_command,
    &token_revoke_command,
    &token_portal_command,
    &token_show_command,
    &listen_command,
    &verify_command,
    &api_command,
    &apply_command,
    &dump_command,
    &export_command,
    &import_command,
    &backup_command,
    &restore_command,
    &check_command,
&migrate_command,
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
