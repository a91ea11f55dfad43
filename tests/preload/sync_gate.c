/*
 * Holds each fsync and fdatasync until a test lets it go. It connects to the Unix socket that
 * SYNC_GATE names, sends the path of the file, and waits for the test to close the connection.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static void wait_at_gate(int file)
{
    char link[64], path[PATH_MAX];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    ssize_t length = readlink(link, path, sizeof path);

    const char *name = getenv("SYNC_GATE");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", name ? name : "");
    int gate = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (length < 0 || gate < 0 || connect(gate, (struct sockaddr *)&address, sizeof address) != 0 ||
        write(gate, path, (size_t)length) != length || read(gate, path, 1) != 0)
        abort();
    close(gate);
}

int fsync(int fd)
{
    wait_at_gate(fd);
    return (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fd)
{
    wait_at_gate(fd);
    return (int)syscall(SYS_fdatasync, fd);
}
