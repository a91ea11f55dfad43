#include "app/credentials.h"

#include "store/document.h"

#include <string.h>
#include <unistd.h>

enum { SECRET_KEY_LENGTH_MIN = 32 };

static char *trimmed_copy(const char *text)
{
    struct span trimmed = span_trim(span_of_text(text));
    return trimmed.size ? g_strndup(trimmed.data, trimmed.size) : NULL;
}

static char *read_text(const char *path, struct problem *problem)
{
    g_autofree char *contents = NULL;
    g_autoptr(GError) error = NULL;
    char *text = g_file_get_contents(path, &contents, NULL, &error) ? trimmed_copy(contents) : NULL;
    if (error)
        problem_set(problem, 500, NULL, "%s.", error->message);
    else if (!text)
        problem_set(problem, 500, NULL, "%s is empty.", path);
    return text;
}

static bool write_token(const char *file, const char *token, struct problem *problem)
{
    g_autofree char *line = g_strconcat(token, "\n", NULL);
    g_autoptr(GError) error = NULL;
    return g_file_set_contents_full(file, line, -1,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    0600, &error) ||
           problem_set(problem, 500, NULL, "%s.", error->message);
}

char *credentials_token(const char *folder, char **file, struct problem *problem)
{
    char *given = trimmed_copy(g_getenv("POSTERN_TOKEN"));
    *file = given ? NULL : g_build_filename(folder, "token", NULL);
    if (given || g_file_test(*file, G_FILE_TEST_EXISTS))
        return given ? given : read_text(*file, problem);

    g_autofree char *token = random_token("pst_");
    return write_token(*file, token, problem) ? g_steal_pointer(&token) : NULL;
}

char *credentials_find_token(const char *folder, struct problem *problem)
{
    char *given = trimmed_copy(g_getenv("POSTERN_TOKEN"));
    g_autofree char *file = folder ? g_build_filename(folder, "token", NULL) : NULL;
    if (given || (file && g_file_test(file, G_FILE_TEST_EXISTS)))
        return given ? given : read_text(file, problem);
    problem_set(problem, 422, NULL, "Set POSTERN_TOKEN to the gateway's token.");
    return NULL;
}

static char *find_note(const char *folder, const char *name)
{
    struct problem ignored;
    g_autofree char *file = g_build_filename(folder, name, NULL);
    return read_text(file, &ignored);
}

static void keep_note(const char *folder, const char *name, const char *text)
{
    g_autofree char *kept = find_note(folder, name);
    g_autofree char *file = g_build_filename(folder, name, NULL);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    /* The gateway must start on a full disk too, but an old note would lead its token astray. */
    if (g_strcmp0(kept, text) != 0 &&
        !(text && g_file_set_contents_full(file, line, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL)))
        unlink(file);
}

bool credentials_share_token(const struct store_place *place, const char *file, char **token,
                             struct problem *problem)
{
    static const char note[] = "token.sha256";
    g_autofree char *agreed = find_note(place->folder, note);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, *token, -1);
    struct store *store = store_open(place, STORE_WRITER, problem);
    if (!store)
        return false;
    store_begin(store);
    /* The file has been edited or deleted since this folder last agreed with the database. */
    if (agreed && strcmp(agreed, digest) != 0)
        store_delete_resource(store, store_find_resource(store, RESOURCE_SETTINGS, "", "token"));
    g_autoptr(GBytes) shared = document_settle(store, "token", span_of_text(*token));
    bool committed = store_commit(store);
    store_close(store);
    if (!committed)
        return problem_busy(problem, "The database cannot be written to.");

    g_autofree char *own = *token;
    *token = g_strndup(span_of_bytes(shared).data, span_of_bytes(shared).size);
    if (strcmp(own, *token) != 0 && !write_token(file, *token, problem))
        return false;
    g_autofree char *adopted = g_compute_checksum_for_string(G_CHECKSUM_SHA256, *token, -1);
    keep_note(place->folder, note, adopted);
    return true;
}

void credentials_keep_url(const char *folder, const char *url)
{
    keep_note(folder, "url", url);
}

char *credentials_find_url(const char *folder)
{
    return find_note(folder, "url");
}

void credentials_keep_pin(const char *folder, const char *pin)
{
    keep_note(folder, "tls-pin", pin);
}

char *credentials_find_pin(const char *folder)
{
    return find_note(folder, "tls-pin");
}

bool credentials_secret_key(const char *file, uint8_t key[KEY_SIZE], bool *present,
                            struct problem *problem)
{
    g_autofree char *text =
        file ? read_text(file, problem) : trimmed_copy(g_getenv("POSTERN_SECRET_KEY"));
    *present = text != NULL;
    if (!text)
        return !file;
    /* It is not stretched, so it has to be a key and not a password. */
    if (strlen(text) < SECRET_KEY_LENGTH_MIN)
        return problem_set(problem, 422, NULL,
                           "The secret key must be at least %d random characters. Make one with: "
                           "openssl rand -hex 32",
                           SECRET_KEY_LENGTH_MIN);
    struct span purpose = span_of_text("postern secrets at rest");
    mac_compute(span_of_text(text), &purpose, 1, key);
    return true;
}
