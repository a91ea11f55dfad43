/* A dotted path into a payload, such as issue.labels.name. Once made, safe on any thread. */
#pragma once

#include "core/span.h"

#include <stdint.h>

enum { PATH_STEPS_MAX = 16 };

#define NOT_AN_INDEX SIZE_MAX

struct path_step {
    struct span name;
    size_t index; /* the name as a place in an array */
};

struct path {
    char *names; /* what the steps point into */
    size_t count;
    struct path_step *steps;
    guint hash;
    char text[]; /* as written */
};

/* Returns NULL with what is wrong with the text. */
struct path *path_parse(struct span text, const char **complaint);
void path_free(struct path *path);
