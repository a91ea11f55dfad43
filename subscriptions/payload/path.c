#include "subscriptions/payload/path.h"

#include "core/crypto.h"

#include <string.h>

enum { PATH_BYTES_MAX = 512, INDEX_DIGITS_MAX = 9 };

static size_t index_of(struct span name)
{
    if (name.size > INDEX_DIGITS_MAX || (name.size > 1 && name.data[0] == '0'))
        return NOT_AN_INDEX;
    size_t index = 0;
    for (size_t i = 0; i < name.size; i++) {
        if (!g_ascii_isdigit(name.data[i]))
            return NOT_AN_INDEX;
        index = index * 10 + (size_t)(name.data[i] - '0');
    }
    return index;
}

/* What other path languages allow is refused, since here it would quietly find nothing. */
static const char *character_check(const char *at, bool first)
{
    bool last = !at[1] || at[1] == '.';
    if (*at == '[' || (*at == '*' && first && last))
        return "has [ or * in its path; write labels.name for any element, or labels.0.name for "
               "the first";
    if (g_ascii_isspace(*at) && (first || last))
        return "has a space around a name in its path";
    if (*at == '\\' && !at[1])
        return "has a backslash at the end of its path";
    return NULL;
}

/* Reads the name at `*at` up to the next dot, into the same place in `names`. */
static const char *read_step(struct path *path, const char **at)
{
    char *name = path->names + (*at - path->text);
    size_t size = 0;
    for (; **at && **at != '.'; ++*at) {
        const char *complaint = character_check(*at, size == 0);
        if (complaint)
            return complaint;
        *at += **at == '\\';
        name[size++] = **at;
    }
    if (size == 0)
        return "has an empty name in its path; write a dot that is part of a name as \\\\.";
    if (path->count == PATH_STEPS_MAX)
        return "has a path of more than 16 names";
    name[size] = '\0';
    path->hash = 31 * path->hash + hash_text(name);
    path->steps[path->count++] =
        (struct path_step){{name, size}, index_of((struct span){name, size})};
    return NULL;
}

struct path *path_parse(struct span text, const char **complaint)
{
    if (text.size > PATH_BYTES_MAX || memchr(text.data, '\0', text.size)) {
        *complaint = "has a path of more than 512 bytes, or with a NUL in it";
        return NULL;
    }
    size_t steps = 1;
    for (size_t i = 0; i < text.size; i++)
        steps += text.data[i] == '.';
    struct path *path = g_malloc0(sizeof *path + text.size + 1);
    memcpy(path->text, text.data, text.size);
    path->steps = g_new(struct path_step, steps);
    path->names = g_strdup(path->text);
    const char *at = path->text;
    do
        *complaint = read_step(path, &at);
    while (!*complaint && *at++);
    if (*complaint)
        g_clear_pointer(&path, path_free);
    return path;
}

void path_free(struct path *path)
{
    if (!path)
        return;
    g_free(path->steps);
    g_free(path->names);
    g_free(path);
}
