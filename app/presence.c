#include "app/presence.h"

#include "app/command.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

struct presence {
    char *note;
    int fd;
};

static char *notes_folder(void)
{
    return g_build_filename(g_get_user_runtime_dir(), "postern-gateways", NULL);
}

/* The data folders of this user's running gateways. It removes the notes of those that are gone. */
static GPtrArray *running_gateways(void)
{
    GPtrArray *found = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    g_autofree char *folder = notes_folder();
    g_autoptr(GDir) notes = g_dir_open(folder, 0, NULL);
    for (const char *name; notes && (name = g_dir_read_name(notes));) {
        g_autofree char *note = g_build_filename(folder, name, NULL);
        g_autofree char *data = NULL;
        /* An empty one may be too new to have been locked. */
        if (!g_file_get_contents(note, &data, NULL, NULL) || !*data)
            continue;
        int fd = open(note, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            continue;
        if (flock(fd, LOCK_SH | LOCK_NB) == 0)
            unlink(note);
        else
            g_ptr_array_add(found, g_steal_pointer(&data));
        close(fd);
    }
    return found;
}

static void notify_systemd(void)
{
    const char *path = g_getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = path && strlen(path) < sizeof address.sun_path
                 ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)
                 : -1;
    if (fd < 0)
        return;
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    if (*path == '@')
        address.sun_path[0] = '\0';
    sendto(fd, "READY=1", strlen("READY=1"), MSG_DONTWAIT, (struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path)));
    close(fd);
}

struct presence *presence_announce(const char *data_folder)
{
    g_ptr_array_unref(running_gateways());
    g_autofree char *folder = notes_folder();
    g_autofree char *data = g_canonicalize_filename(data_folder, NULL);
    struct presence *presence = g_new(struct presence, 1);
    presence->note = g_build_filename(folder, "XXXXXX", NULL);
    g_mkdir_with_parents(folder, 0700);
    presence->fd = g_mkstemp_full(presence->note, O_WRONLY | O_CLOEXEC, 0600);
    if (presence->fd >= 0 && (flock(presence->fd, LOCK_EX | LOCK_NB) != 0 ||
                              write(presence->fd, data, strlen(data)) != (ssize_t)strlen(data)))
        unlink(presence->note);
    notify_systemd();
    return presence;
}

void presence_withdraw(struct presence *presence)
{
    if (presence->fd >= 0) {
        unlink(presence->note);
        close(presence->fd);
    }
    g_free(presence->note);
    g_free(presence);
}

char *presence_find(struct problem *problem)
{
    if (g_file_test(DEFAULT_DATA_FOLDER, G_FILE_TEST_IS_DIR))
        return g_strdup(DEFAULT_DATA_FOLDER);
    g_autoptr(GPtrArray) running = running_gateways();
    if (running->len == 1)
        return g_strdup(running->pdata[0]);
    if (running->len > 1) {
        g_autofree char *folders = g_strjoinv(", ", (char **)running->pdata);
        problem_set(problem, 422, NULL, "Several gateways are running. Choose one with --data: %s.",
                    folders);
        return NULL;
    }
    if (g_file_test(SERVICE_DATA_FOLDER, G_FILE_TEST_IS_DIR))
        return g_strdup(SERVICE_DATA_FOLDER);
    problem_set(problem, STATUS_NO_ANSWER, NULL,
                "No gateway was found on this machine. Start one with \"postern serve\", name its "
                "data folder with --data, or set POSTERN_URL and POSTERN_TOKEN.");
    return NULL;
}
