#include "core/patch.h"

#include "core/alignment.h"
#include "core/crypto.h"
#include "core/decimal.h"
#include "core/emit.h"
#include "core/json.h"
#include "core/json_compact.h"
#include "core/text.h"
#include "core/units.h"

#include <string.h>
#include <xxhash.h>

enum { DEPTH_MAX = 32, HASH_DEPTH_MAX = 4, SLACK_BYTES = 4000 };

struct patch {
    GString *out;
    GString *path; /* as the inside of a JSON string */
    int depth;
    uint64_t seed;
};

struct member {
    struct span name; /* with its escapes read */
    struct span value;
};

struct arrays {
    struct patch *patch;
    const struct span *from, *to;
    size_t out_max;
};

static void compare(struct patch *patch, struct span from, struct span to);

static bool is_number(struct span value)
{
    return value.data[0] == '-' || g_ascii_isdigit(value.data[0]);
}

/*
 * Reads a string, into `scratch` if it has escapes. Returns false if that may have lost something:
 * every half of a surrogate pair reads as U+FFFD.
 */
static bool read_string(struct span string, GString **scratch, struct span *text)
{
    *text = (struct span){string.data + 1, string.size - 2};
    if (!memchr(text->data, '\\', text->size))
        return true;
    *scratch = *scratch ? g_string_truncate(*scratch, 0) : g_string_new(NULL);
    json_append_text(*scratch, string);
    *text = (struct span){(*scratch)->str, (*scratch)->len};
    return !memmem(text->data, text->size, "\xef\xbf\xbd", 3);
}

static bool scalars_equal(struct span from, struct span to)
{
    if (is_number(from) && is_number(to))
        return decimal_compare(from, to) == 0;
    g_autoptr(GString) from_scratch = NULL;
    g_autoptr(GString) to_scratch = NULL;
    return from.data[0] == '"' && to.data[0] == '"' && read_string(from, &from_scratch, &from) &&
           read_string(to, &to_scratch, &to) && text_compare(from, to) == 0;
}

/* Equal values mostly hash alike. It only lines elements up, so a collision does no harm. */
static uint64_t hash_value(struct span value, uint64_t seed, int depth)
{
    char kind = value.data[0];
    if ((kind == '[' || kind == '{') && depth < HASH_DEPTH_MAX) {
        uint64_t hash = seed + (guchar)kind;
        for (struct span item = {0}; json_next_item(value, &item);) {
            uint64_t place = kind == '[' ? hash : hash_value(item, seed, depth);
            if (kind == '{')
                json_next_item(value, &item);
            hash += hash_value(item, place, depth + 1);
        }
        return hash;
    }
    /* Longer numbers, such as ids, could round to the same double. */
    if (is_number(value) && value.size <= DBL_DIG) {
        double number = g_ascii_strtod(value.data, NULL);
        return XXH3_64bits_withSeed(&number, sizeof number, seed + 1);
    }
    g_autoptr(GString) scratch = NULL;
    if (kind == '"')
        read_string(value, &scratch, &value);
    return XXH3_64bits_withSeed(value.data, value.size, kind == '"' ? ~seed : seed);
}

static void write_operation(struct patch *patch, const char *name, struct span value)
{
    emit_open(patch->out, NULL, '{');
    emit_text(patch->out, "op", name);
    g_string_append(patch->out, ",\"path\":\"");
    g_string_append_len(patch->out, patch->path->str, (gssize)patch->path->len);
    g_string_append(patch->out, value.data ? "\",\"value\":" : "\"");
    if (value.data)
        json_append_compact(patch->out, value);
    emit_close(patch->out, '}');
}

static void path_append(GString *path, struct span name)
{
    g_string_append_c(path, '/');
    for (const char *at = name.data; at < name.data + name.size; at++) {
        if (*at == '~' || *at == '/')
            g_string_append(path, *at == '~' ? "~0" : "~1");
        else if (*at == '"' || *at == '\\')
            g_string_append(path, *at == '"' ? "\\\"" : "\\\\");
        else if ((guchar)*at < ' ')
            g_string_append_printf(path, "\\u%04x", *at);
        else
            g_string_append_c(path, *at);
    }
}

/* For a member or an element. A value whose `data` is NULL is absent. */
static void compare_child(struct patch *patch, struct span name, struct span from, struct span to)
{
    if (text_compare(from, to) == 0)
        return;
    size_t parent_size = patch->path->len;
    path_append(patch->path, name);
    patch->depth++;
    if (from.data && to.data)
        compare(patch, from, to);
    else
        write_operation(patch, to.data ? "add" : "remove", to);
    patch->depth--;
    g_string_truncate(patch->path, parent_size);
}

static int compare_members(const void *a, const void *b)
{
    return text_compare(((const struct member *)a)->name, ((const struct member *)b)->name);
}

/*
 * The members by name; of two with one name, the last. Returns NULL if a name cannot stand in a
 * path: it does not survive reading, or it is the one that JavaScript's libraries refuse to patch.
 */
static GArray *list_members(struct span object, GStringChunk *names)
{
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(struct member));
    g_autoptr(GString) scratch = NULL;
    for (struct span item = {0}; json_next_item(object, &item);) {
        struct span name;
        if (!read_string(item, &scratch, &name) || text_is(name, "__proto__"))
            return NULL;
        if (scratch && name.data == scratch->str)
            name.data = g_string_chunk_insert_len(names, name.data, (gssize)name.size);
        json_next_item(object, &item);
        g_array_append_vals(members, &(struct member){name, item}, 1);
    }
    g_array_sort(members, compare_members); /* which is stable */

    struct member *sorted = (void *)members->data;
    guint kept = 0;
    for (guint i = 0; i < members->len; i++)
        if (i + 1 == members->len || compare_members(&sorted[i], &sorted[i + 1]) != 0)
            sorted[kept++] = sorted[i];
    return g_array_set_size(g_steal_pointer(&members), kept);
}

static bool compare_objects(struct patch *patch, struct span from, struct span to, size_t out_max)
{
    g_autoptr(GStringChunk) names = g_string_chunk_new(256);
    g_autoptr(GArray) before = list_members(from, names);
    g_autoptr(GArray) after = list_members(to, names);
    if (!before || !after)
        return false;

    const struct member *old = (void *)before->data, *new = (void *)after->data;
    for (guint i = 0, j = 0; (i < before->len || j < after->len) && patch->out->len <= out_max;) {
        int order = i == before->len ? 1 : j == after->len ? -1 : compare_members(old + i, new + j);
        struct member gone = order <= 0 ? old[i++] : (struct member){0};
        struct member come = order >= 0 ? new[j++] : (struct member){0};
        compare_child(patch, order <= 0 ? gone.name : come.name, gone.value, come.value);
    }
    return true;
}

/* Operations apply in turn, so all before `to.start` is in its final place by now. */
static void compare_stretches(void *context, struct stretch from, struct stretch to)
{
    const struct arrays *arrays = context;
    while ((from.start < from.end || to.start < to.end) &&
           arrays->patch->out->len <= arrays->out_max) {
        char index[INTEGER_TEXT_SIZE];
        integer_format((int64_t)to.start, index);
        struct span gone = from.start < from.end ? arrays->from[from.start++] : (struct span){0};
        struct span come = to.start < to.end ? arrays->to[to.start++] : (struct span){0};
        compare_child(arrays->patch, span_of_text(index), gone, come);
    }
}

static GArray *list_elements(struct span array)
{
    GArray *elements = g_array_new(FALSE, FALSE, sizeof(struct span));
    for (struct span item = {0}; json_next_item(array, &item);)
        g_array_append_val(elements, item);
    return elements;
}

static uint64_t *hash_elements(const GArray *elements, uint64_t seed)
{
    uint64_t *hashes = g_new(uint64_t, elements->len);
    for (guint i = 0; i < elements->len; i++)
        hashes[i] = hash_value(g_array_index(elements, struct span, i), seed, 0);
    return hashes;
}

static bool compare_arrays(struct patch *patch, struct span from, struct span to, size_t out_max)
{
    g_autoptr(GArray) before = list_elements(from);
    g_autoptr(GArray) after = list_elements(to);
    g_autofree uint64_t *old = hash_elements(before, patch->seed);
    g_autofree uint64_t *new = hash_elements(after, patch->seed);
    alignment_visit(old, before->len, new, after->len, compare_stretches,
                    &(struct arrays){patch, (void *)before->data, (void *)after->data, out_max});
    return true;
}

static void compare(struct patch *patch, struct span from, struct span to)
{
    if (scalars_equal(from, to))
        return;
    char kind = to.data[0];
    size_t start = patch->out->len;
    /* Without this, a long name above many changes would make the patch quadratic. */
    size_t out_max = start + patch->path->len + 2 * to.size + SLACK_BYTES;
    if (from.data[0] == kind && (kind == '{' || kind == '[') && patch->depth < DEPTH_MAX &&
        (kind == '{' ? compare_objects : compare_arrays)(patch, from, to, out_max) &&
        patch->out->len <= out_max)
        return;
    g_string_truncate(patch->out, start);
    write_operation(patch, "replace", to);
}

bool patch_append(GString *out, struct span from, struct span to)
{
    if (!json_is_valid(from) || !json_is_valid(to))
        return false;
    from = span_trim(from);
    to = span_trim(to);
    g_autoptr(GString) path = g_string_new(NULL);
    g_string_append_c(out, '[');
    /* The seed differs in each process, so that nobody can choose values that collide. */
    if (text_compare(from, to) != 0)
        compare(&(struct patch){out, path, .seed = hash_text("patch")}, from, to);
    g_string_append_c(out, ']');
    return true;
}
