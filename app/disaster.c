/* The commands that copy, bring back and verify a data folder. */
#include "app/command.h"
#include "app/settings.h"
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
    if (!folder_holds_the_data(*(char **)folder, problem) ||
        !folder_backup(*(char **)folder, file, NULL, problem))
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

struct checked {
    char *data, *database, *schema;
};

static const struct field check_flags[] = {
    {"data", FIELD_TEXT, 0, DEFAULT_DATA_FOLDER, .max = PATH_MAX, .about = "The data folder"},
    DATABASE_FIELDS(offsetof(struct checked, database), offsetof(struct checked, schema), 0,
                    "Check this PostgreSQL database instead: postgres://..."),
    {0},
};

static bool check(void *context, char *const *operands, struct problem *problem)
{
    const struct checked *checked = context;
    const struct store_place place = {.url = checked->database, .schema = checked->schema};
    const char *path = operands[0] || place.url ? operands[0] : checked->data;
    struct inventory inventory;
    if (path ? !folder_holds_the_data(path, problem) || !folder_check(path, &inventory, problem)
             : !database_audit(&place, &inventory, problem))
        return false;
    printf("%s is sound. Events: %" PRId64 ", subscriptions: %" PRId64
           ", unfinished deliveries: %" PRId64 ".\n",
           path ? path : "The database", inventory.events, inventory.subscriptions,
           inventory.unfinished);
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
    .summary = "Verifies a data folder, a snapshot or a database.",
    .examples = "postern check monday.db",
    .flags = check_flags,
    .size = sizeof(struct checked),
    .run = check,
};
