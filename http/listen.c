#include "http/server.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int open_listener(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    int yes = 1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, 8192) == 0)
        return fd;
    int error = errno;
    close(fd);
    errno = error;
    return -1;
}

/* With the port that was chosen, and with loopback standing in for "every address". */
static char *url_of(int fd)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(fd, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    if (strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0)
        g_strlcpy(host, "127.0.0.1", sizeof host);
    return g_strdup_printf(strchr(host, ':') ? "http://[%s]:%s" : "http://%s:%s", host, port);
}

int server_listen(const char *address, char **url, struct problem *problem)
{
    const char *colon = strrchr(address, ':');
    if (!colon || colon == address ||
        !g_ascii_string_to_unsigned(colon + 1, 10, 0, 65535, NULL, NULL)) {
        problem_set(problem, 422, "listen",
                    "--listen must be a host and a port, such as 127.0.0.1:8470 or [::]:8470.");
        return -1;
    }
    g_autofree char *host = g_strndup(address, (size_t)(colon - address));
    g_strstrip(g_strdelimit(host, "[]", ' '));

    struct addrinfo *found = NULL;
    int error =
        getaddrinfo(host, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    int fd = error ? -1 : open_listener(found);
    if (fd < 0)
        problem_set(problem, 500, "listen",
                    "Cannot listen on %s: %s. Choose another with --listen.", address,
                    error ? gai_strerror(error) : g_strerror(errno));
    else
        *url = url_of(fd);
    if (found)
        freeaddrinfo(found);
    return fd;
}
