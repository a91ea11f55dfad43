#include "app/configuration/outline.h"

#include <stdlib.h>
#include <string.h>

bool node_is_blank(const struct node *node)
{
    return node->plain && node->text.size == 0;
}

void outline_free(struct outline *outline)
{
    for (guint i = 0; i < outline->nodes->len; i++) {
        struct node *node = outline->nodes->pdata[i];
        g_clear_pointer(&node->items, g_ptr_array_unref);
        g_free((char *)node->text.data);
        g_free(node);
    }
    for (guint i = 0; i < outline->mistakes->len; i++)
        g_free(g_array_index(outline->mistakes, struct mistake, i).text);
    g_ptr_array_unref(outline->nodes);
    g_array_unref(outline->mistakes);
    g_free(outline);
}

bool outline_blame(struct outline *outline, int line, const char *format, ...)
{
    if (outline->mistakes->len == OUTLINE_MISTAKES_MAX)
        return false;
    va_list arguments;
    va_start(arguments, format);
    struct mistake mistake = {line, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_array_append_val(outline->mistakes, mistake);
    return false;
}

/* Each takes one step down, and returns the rest of the path; or NULL if there is no such step. */

static const char *step_into_list(struct spot *spot, const char *path)
{
    char *end = NULL;
    size_t index = *path == '[' ? strtoul(path + 1, &end, 10) : 0;
    if (!end || *end != ']' || index >= spot->node->items->len)
        return NULL;
    spot->node = spot->node->items->pdata[index];
    spot->line = spot->node->line;
    return end + 1;
}

/* A key may hold dots itself, so the longest that fits is taken. */
static const char *step_into_map(struct spot *spot, const char *path)
{
    const GPtrArray *items = spot->node->items;
    const char *rest = NULL;
    path += *path == '.';
    for (guint i = 0; i < items->len; i += 2) {
        const struct node *key = items->pdata[i];
        size_t size = strlen(key->text.data);
        if (g_ascii_strncasecmp(path, key->text.data, size) != 0 || !strchr(".[, ", path[size]) ||
            (rest && path + size <= rest))
            continue;
        rest = path + size;
        spot->node = items->pdata[i + 1];
        spot->line = key->line;
    }
    return rest;
}

struct spot outline_find(const struct outline *outline, const char *path)
{
    struct spot spot = {outline->root, .line = outline->root->line};
    while (spot.node->items &&
           (path = (spot.node->kind == NODE_LIST ? step_into_list : step_into_map)(&spot, path)))
        spot.depth++;
    return spot;
}
