#include "admin/configuration/picture.h"
#include "app/configuration/changes.h"
#include "app/configuration/commands.h"
#include "app/configuration/convert.h"
#include "app/remote/remote.h"
#include "app/terminal.h"

#include <string.h>

#define AT(member) offsetof(struct apply_flags, member)

struct apply_flags {
    struct remote_flags remote;
    char *file;
    bool dry_run, check, prune, adopt;
};

static const struct field apply_fields[] = {
    {"file", FIELD_TEXT, AT(file), "postern.yaml", .max = PATH_MAX,
     .about = "The configuration, or - for standard input"},
    {"dry-run", FIELD_BOOL, AT(dry_run), .about = "Show the difference, and change nothing"},
    {"check", FIELD_BOOL, AT(check), .about = "The same, but fail if there is a difference"},
    {"prune", FIELD_BOOL, AT(prune), .about = "Delete what it made earlier and no longer lists"},
    {"adopt", FIELD_BOOL, AT(adopt), .about = "Take over what it lists and did not make"},
    REMOTE_FLAGS,
    {0},
};

static bool is_piped(const struct apply_flags *flags)
{
    return strcmp(flags->file, "-") == 0;
}

static int by_line(const void *a, const void *b)
{
    return ((const struct mistake *)a)->line - ((const struct mistake *)b)->line;
}

static bool print_mistakes(const struct apply_flags *flags, struct outline *outline,
                           struct problem *problem)
{
    const char *file = is_piped(flags) ? "stdin" : flags->file;
    g_autoptr(GString) out = g_string_new(NULL);
    g_autofree char *last = NULL;
    guint count = 0;
    g_array_sort(outline->mistakes, by_line);
    for (guint i = 0; i < outline->mistakes->len; i++) {
        const struct mistake *mistake = &g_array_index(outline->mistakes, struct mistake, i);
        g_autofree char *line = g_strdup_printf("%s:%d: %s", file, mistake->line, mistake->text);
        /* A mistake under an anchor is found again at each alias. */
        if (g_strcmp0(line, last) == 0)
            continue;
        terminal_append(out, span_of_text(line));
        g_string_append_c(out, '\n');
        count++;
        g_free(last);
        last = g_steal_pointer(&line);
    }
    fputs(out->str, stderr);
    return problem_set(problem, 422, NULL, "Nothing was changed: %s has %s%u mistake%s.", file,
                       outline->mistakes->len == OUTLINE_MISTAKES_MAX ? "at least " : "", count,
                       count == 1 ? "" : "s");
}

/* A detail often starts with a closer place than its field: types[2], where that says types. */
static int line_of_error(const struct outline *outline, const char *field, const char *detail)
{
    g_autofree char *closer = g_strdup_printf("%.*s.%s", (int)strcspn(field, "."), field, detail);
    struct spot rough = outline_find(outline, field), fine = outline_find(outline, closer);
    return fine.depth > rough.depth ? fine.line : rough.line;
}

static void note_errors(struct outline *outline, const json_t *refusal)
{
    size_t index;
    json_t *error;
    json_array_foreach(json_object_get(refusal, "errors"), index, error) {
        const char *field = picture_text(error, "field"), *detail = picture_text(error, "detail");
        if (field && detail)
            outline_blame(outline, line_of_error(outline, field, detail), "%s", detail);
    }
}

static char *path_for(const struct apply_flags *flags)
{
    GString *path = g_string_new("/v1/configuration");
    g_autofree char *file = is_piped(flags) ? NULL : g_canonicalize_filename(flags->file, NULL);
    g_autofree char *readable = file ? g_utf8_make_valid(file, -1) : NULL;
    query_append(path, "file", readable);
    query_append(path, "dry_run", flags->dry_run || flags->check ? "true" : NULL);
    query_append(path, "prune", flags->prune ? "true" : NULL);
    query_append(path, "adopt", flags->adopt ? "true" : NULL);
    return g_string_free(path, FALSE);
}

static bool show(const struct apply_flags *flags, const struct outline *outline, json_t *answer,
                 struct problem *problem)
{
    changes_conceal(answer, outline);
    if (flags->remote.json) {
        g_autoptr(GString) text = g_string_new(NULL);
        picture_append(text, answer, false);
        output_json((struct span){text->str, text->len});
    } else {
        changes_print(answer);
    }
    return !flags->check || json_array_size(json_object_get(answer, "changes")) == 0 ||
           problem_set(problem, STATUS_NEGATIVE, NULL, "The gateway does not match the file.");
}

static bool apply(void *context, char *const *operands G_GNUC_UNUSED, struct problem *problem)
{
    const struct apply_flags *flags = context;
    g_autoptr(GBytes) text = argument_read_file(flags->file, problem);
    if (!text)
        return false;
    g_autoptr(outline_t) outline = outline_read(span_of_bytes(text));
    g_autoptr(GString) body = g_string_new(NULL);
    if (!outline_to_json(outline, body))
        return print_mistakes(flags, outline, problem);

    g_auto(remote_t) remote = {&flags->remote, .problem = problem};
    g_autofree char *path = path_for(flags);
    bool taken = remote_call(&remote, "POST", body->str, "%s", path);
    json_auto_t *answer = json_loadb(remote.answer.data, remote.answer.size, 0, NULL);
    if (taken)
        return show(flags, outline, answer, problem);
    note_errors(outline, answer);
    return outline->mistakes->len && print_mistakes(flags, outline, problem);
}

const struct command apply_command = {
    .name = "apply",
    .summary = "Makes the gateway's configuration match a YAML file.",
    .details =
        "The file lists tenants, event_types, subscriptions, sources and schedules, with the "
        "fields that the API has, and ${NAME} for a value from the environment. All of it is "
        "applied at once or, if it has a mistake, none.",
    .examples = "postern apply -f postern.yaml --dry-run\npostern apply -f postern.yaml --prune",
    .flags = apply_fields,
    .short_flag = "file",
    .size = sizeof(struct apply_flags),
    .run = apply,
};
