/* Reading a file or a pipe by lines. Unlike stdio, it bounds a line and tells when none is ready.
 */
#pragma once

#include "core/answer.h"
#include "core/span.h"

#include <stdint.h>

struct lines {
    int fd;
    const char *name;
    int64_t size;     /* of the file, or 0 if it is not known */
    int64_t consumed; /* bytes, through the last line */
    int64_t number;   /* of the last line */
    GString *buffer;
    size_t start;    /* of the next line */
    size_t searched; /* there is no line break from `start` up to here */
    bool ended;
};

/* "-" is standard input. `path` must outlive it. Close it only if this succeeds. */
bool lines_open(struct lines *lines, const char *path, struct problem *problem);
void lines_close(struct lines *lines);

/* Whether lines_next would return without waiting for the input's writer. */
bool lines_are_ready(struct lines *lines);

/* The line is valid until the next call of either. False at the end, or with a problem. */
bool lines_next(struct lines *lines, struct span *line, struct problem *problem);
