#include "app/configuration/changes.h"

#include "admin/configuration/picture.h"
#include "app/remote/output.h"

#include <string.h>

static const struct {
    const char *action;
    char mark;
    const char *done;
} verbs[] = {
    {"create", '+', "created"},
    {"update", '~', "updated"},
    {"delete", '-', "deleted"},
    {"adopt", '=', "adopted"},
};

/* The gateway masks what it knows for a secret, but a token may as well be in a URL's path. */
static void conceal_change(const json_t *change, const struct outline *outline)
{
    size_t index;
    json_t *field;
    json_array_foreach(json_object_get(change, "fields"), index, field) {
        const char *entry = picture_text(change, "entry");
        g_autofree char *path = g_strconcat(entry, ".", picture_text(field, "field"), NULL);
        struct spot spot = outline_find(outline, path ? path : "");
        if (!spot.node->has_variables || spot.depth < FIELD_DEPTH)
            continue;
        for (const char **side = (const char *[]){"from", "to", NULL}; *side; side++)
            if (picture_text(field, *side))
                json_object_set_new(field, *side, json_string(MASK));
    }
}

void changes_conceal(json_t *answer, const struct outline *outline)
{
    size_t index;
    json_t *change;
    json_array_foreach(json_object_get(answer, "changes"), index, change)
        conceal_change(change, outline);
}

static const char *text_or(const json_t *object, const char *name, const char *otherwise)
{
    return picture_text(object, name) ? picture_text(object, name) : otherwise;
}

static void print_change(char mark, const json_t *change, const char *remark)
{
    const char *tenant = text_or(change, "tenant", DEFAULT_TENANT);
    bool plain = strcmp(tenant, DEFAULT_TENANT) == 0;
    g_autofree char *kind = g_strdelimit(g_strdup(text_or(change, "kind", "")), "_", ' ');
    output_line("%c %s %s%s%s%s", mark, kind, plain ? "" : tenant, plain ? "" : "/",
                text_or(change, "name", ""), remark);
    size_t index;
    json_t *field;
    json_array_foreach(json_object_get(change, "fields"), index, field) {
        const char *from = text_or(field, "from", "(none)"), *to = text_or(field, "to", "(none)");
        if (strcmp(from, to) == 0)
            output_line("    %s: changed", text_or(field, "field", ""));
        else
            output_line("    %s: %s -> %s", text_or(field, "field", ""), from, to);
    }
}

void changes_print(const json_t *answer)
{
    bool dry = json_is_true(json_object_get(answer, "dry_run"));
    g_autoptr(GString) summary = g_string_new(NULL);
    size_t index;
    json_t *change;
    for (size_t verb = 0; verb < G_N_ELEMENTS(verbs); verb++) {
        size_t count = 0;
        json_array_foreach(json_object_get(answer, "changes"), index, change) {
            if (g_strcmp0(picture_text(change, "action"), verbs[verb].action) != 0)
                continue;
            bool spared =
                verbs[verb].mark == '-' && g_strcmp0(picture_text(change, "kind"), "tenant") == 0;
            print_change(verbs[verb].mark, change,
                         spared ? " (its settings; its events stay)" : "");
            count++;
        }
        if (count)
            g_string_append_printf(summary, "%zu %s%s, ", count, dry ? "to " : "",
                                   dry ? verbs[verb].action : verbs[verb].done);
    }
    json_array_foreach(json_object_get(answer, "left_over"), index, change)
        print_change('?', change, " (no longer listed; --prune deletes it)");
    output_line("%s%" JSON_INTEGER_FORMAT " unchanged.%s",
                summary->len ? summary->str : "Nothing to do; ",
                json_integer_value(json_object_get(answer, "unchanged")),
                dry && summary->len ? " This was a dry run." : "");
}
