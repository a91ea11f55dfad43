/* The commands that copy, bring back and verify a data folder. */
#include "app/command.h"
#include "store/folder.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

static const struct field flags[] = {
    {"data", FIELD_TEXT, 0, DEFAULT_DATA_FOLDER, .max = PATH_MAX, .about = "The data folder"},
    {0},
};

static bool backup(void *folder, char *const *operands, struct problem *problem)
{
    const char *file = operands[0];
    if (!folder_backup(*(char **)folder, file, NULL, problem))
        return false;
    printf("Wrote a snapshot of %s to %s.\n", *(char **)folder, file);
    return true;
}

static bool restore(void *folder, char *const *operands, struct problem *problem)
{
    const char *file = operands[0];
    if (!folder_restore(file, *(char **)folder, problem))
        return false;
    printf(
        "Restored %s into %s.\nA snapshot does not hold the gateway's token: set POSTERN_TOKEN, or "
        "copy the file named token into the folder, or else a new one is made.\nIf the gateway had "
        "a secret key, start this one with the same.\n",
        file, *(char **)folder);
    return true;
}

static bool check(void *folder, char *const *operands, struct problem *problem)
{
    const char *file = operands[0];
    const char *path = file ? file : *(char **)folder;
    struct folder_summary summary;
    if (!folder_check(path, &summary, problem))
        return false;
    printf("%s is sound. Events: %" PRId64 ", subscriptions: %" PRId64
           ", unfinished deliveries: %" PRId64 ".\n",
           path, summary.events, summary.subscriptions, summary.unfinished);
    return true;
}

const struct command backup_command = {
    .name = "backup",
    .operands = "FILE",
    .summary = "Writes a snapshot, while the gateway runs or not.",
    .examples = "postern backup monday.db",
    .flags = flags,
    .size = sizeof(char *),
    .run = backup,
};

const struct command restore_command = {
    .name = "restore",
    .operands = "FILE",
    .summary = "Makes a new data folder from a snapshot.",
    .examples = "postern restore monday.db --data restored",
    .flags = flags,
    .size = sizeof(char *),
    .run = restore,
};

const struct command check_command = {
    .name = "check",
    .operands = "[FILE]",
    .summary = "Verifies a data folder, or a snapshot.",
    .examples = "postern check monday.db",
    .flags = flags,
    .size = sizeof(char *),
    .run = check,
};
