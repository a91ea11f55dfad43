/* The command that moves a data folder into PostgreSQL. */
#include "app/command.h"
#include "app/credentials.h"
#include "app/progress.h"
#include "app/settings.h"
#include "store/cluster.h"
#include "store/folder.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define AT(member) offsetof(struct migration, member)

struct migration {
    char *data;
    char *database;
    char *schema;
    char *secret_key_file;
};

static const struct field flags[] = {
    {"data", FIELD_TEXT, AT(data), DEFAULT_DATA_FOLDER, .max = PATH_MAX,
     .about = "The data folder to move"},
    DATABASE_FIELDS(AT(database), AT(schema), FIELD_REQUIRED, "Where to: postgres://..."),
    {"secret-key-file", FIELD_TEXT, AT(secret_key_file), .max = PATH_MAX,
     .about = "The gateway's secret key, if it has one; or set POSTERN_SECRET_KEY"},
    {0},
};

static void show(const char *table, int64_t rows)
{
    progress_show("Copied", rows, table);
}

static bool mark(const char *folder, struct problem *problem)
{
    g_autofree char *file = g_build_filename(folder, NODE_FILE, NULL);
    g_autoptr(GError) error = NULL;
    return g_file_set_contents(file, "", 0, &error) ||
           problem_set(problem, 500, NULL, "The data has moved, but: %s.", error->message);
}

/* So that the nodes go on with the token that producers have. */
static bool move_token(const struct store_place *place, struct problem *problem)
{
    g_autofree char *file = NULL;
    g_autofree char *token = credentials_token(place->folder, &file, problem);
    return token && (!file || credentials_share_token(place, file, &token, problem));
}

static bool migrate(void *context, char *const *operands G_GNUC_UNUSED, struct problem *problem)
{
    const struct migration *migration = context;
    uint8_t key[KEY_SIZE];
    bool has_key = false;
    struct inventory inventory;
    if (!credentials_secret_key(migration->secret_key_file, key, &has_key, problem))
        return false;
    if (!g_file_test(migration->data, G_FILE_TEST_IS_DIR))
        return problem_set(problem, 422, "data", "There is no data folder %s.", migration->data);
    struct store_place place = {migration->data, migration->database, migration->schema,
                                has_key ? key : NULL};
    int lock = folder_lock(place.folder, problem);
    if (lock < 0)
        return false;
    bool moved = folder_check(place.folder, &inventory, problem) &&
                 store_take_in(&place, show, problem) && mark(place.folder, problem) &&
                 move_token(&place, problem);
    close(lock);
    progress_clear();
    if (moved)
        printf("Moved and counted. Events: %" PRId64 ", subscriptions: %" PRId64
               ", unfinished deliveries: %" PRId64 ".\n"
               "From now on serve with --database. You may delete %s/postern.db.\n",
               inventory.events, inventory.subscriptions, inventory.unfinished, place.folder);
    return moved;
}

const struct command migrate_command = {
    .name = "migrate",
    .summary = "Moves a data folder into PostgreSQL, with its history, secrets and pending work.",
    .details = "Stop the gateway first. The database must have no gateway's data yet. Either "
               "everything arrives or nothing does, and the folder keeps its copy.",
    .examples = "postern migrate --data postern-data --database postgres://postern@db/postern",
    .flags = flags,
    .size = sizeof(struct migration),
    .run = migrate,
};
