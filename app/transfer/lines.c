#include "app/transfer/lines.h"

#include "core/units.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The largest payload, with every byte of it escaped, is 96 MiB. */
enum { LINE_BYTES_MAX = 100 * MIB, READ_BYTES = 256 * KIB, LULL_MS = 10 };

static bool fail_to_read(const struct lines *lines, struct problem *problem)
{
    return problem_set(problem, 500, NULL, "Cannot read %s: %s.", lines->name, g_strerror(errno));
}

bool lines_open(struct lines *lines, const char *path, struct problem *problem)
{
    bool piped = strcmp(path, "-") == 0;
    *lines = (struct lines){piped ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC),
                            .name = piped ? "standard input" : path};
    struct stat file;
    if (lines->fd < 0)
        return fail_to_read(lines, problem);
    if (fstat(lines->fd, &file) == 0 && S_ISREG(file.st_mode))
        lines->size = file.st_size;
    lines->buffer = g_string_new(NULL);
    return true;
}

void lines_close(struct lines *lines)
{
    close(lines->fd);
    g_string_free(lines->buffer, TRUE);
}

/* Whether the buffer has all of the next line, which then ends at `searched`. */
static bool has_line(struct lines *lines)
{
    const GString *buffer = lines->buffer;
    const char *newline =
        memchr(buffer->str + lines->searched, '\n', buffer->len - lines->searched);
    lines->searched = newline ? (size_t)(newline - buffer->str) : buffer->len;
    return newline || lines->ended || lines->searched - lines->start > LINE_BYTES_MAX;
}

static bool read_more(struct lines *lines)
{
    GString *buffer = lines->buffer;
    g_string_erase(buffer, 0, (gssize)lines->start);
    lines->searched -= lines->start;
    lines->start = 0;

    size_t kept = buffer->len;
    ssize_t size =
        read(lines->fd, g_string_set_size(buffer, kept + READ_BYTES)->str + kept, READ_BYTES);
    g_string_truncate(buffer, kept + (size_t)MAX(size, 0));
    lines->ended = size == 0;
    return size >= 0;
}

bool lines_are_ready(struct lines *lines)
{
    while (!has_line(lines))
        if (poll(&(struct pollfd){.fd = lines->fd, .events = POLLIN}, 1, LULL_MS) <= 0 ||
            !read_more(lines))
            return false;
    return true;
}

bool lines_next(struct lines *lines, struct span *line, struct problem *problem)
{
    while (!has_line(lines))
        if (!read_more(lines))
            return fail_to_read(lines, problem);
    size_t end = MIN(lines->searched + 1, lines->buffer->len);
    *line = (struct span){lines->buffer->str + lines->start, end - lines->start};
    lines->start = lines->searched = end;
    lines->consumed += (int64_t)line->size;
    lines->number++;
    if (line->size > LINE_BYTES_MAX)
        return problem_set(problem, 500, NULL, "Line %" PRId64 ": It is longer than 100 MiB.",
                           lines->number);
    return line->size > 0;
}
