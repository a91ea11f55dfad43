/*
 * An entry is first made into a new resource, which checks it and fills in its defaults. The fields
 * in which that differs from the stored one are then merged into a copy of it, as a PATCH would be.
 */
#include "admin/configuration/picture.h"
#include "admin/configuration/references.h"

#include <string.h>

static json_t *picture_by_name(struct plan *plan, const struct step *step, const void *value,
                               enum audience audience)
{
    json_t *picture = picture_take(step->section, value, audience);
    references_name(plan->operation->journal.store, plan->by_id, picture);
    return picture;
}

/* A value as it was, and as it would be. */
struct pair {
    const json_t *from, *to;
};

static struct pair pair_at(struct pair pair, const char *key)
{
    return (struct pair){json_object_get(pair.from, key), json_object_get(pair.to, key)};
}

static bool is_nothing(const json_t *value)
{
    return !value || json_is_null(value);
}

static json_t *describe(const json_t *value, bool verbatim)
{
    if (is_nothing(value))
        return json_null();
    if (json_is_string(value) && !verbatim)
        return json_incref((json_t *)value);
    g_autoptr(GString) text = g_string_new(NULL);
    picture_append(text, value, verbatim);
    return json_string(text->str);
}

/* The stored values say whether there is a difference, and only the shown ones are told. */
static void note_differences(struct step *step, const char *field, struct pair stored,
                             struct pair shown)
{
    const struct section *section = step->section;
    if (picture_agrees(section, field, stored.from, stored.to))
        return;
    if (!json_is_object(stored.from) || !json_is_object(stored.to) ||
        g_strv_contains(section->typed, field)) {
        bool verbatim = section_is_verbatim(section, field);
        json_array_append_new(step->differences, json_pack("{sssoso}", "field", field, "from",
                                                           describe(shown.from, verbatim), "to",
                                                           describe(shown.to, verbatim)));
        return;
    }
    json_auto_t *keys = json_copy((json_t *)stored.from);
    json_object_update(keys, (json_t *)stored.to);
    const char *key;
    json_t *value;
    json_object_foreach(keys, key, value) {
        g_autofree char *path = *field ? g_strconcat(field, ".", key, NULL) : g_strdup(key);
        note_differences(step, path, pair_at(stored, key), pair_at(shown, key));
    }
}

static void list_differences(struct plan *plan, struct step *step)
{
    json_auto_t *from = picture_by_name(plan, step, step->before, FOR_STORE);
    json_auto_t *to = picture_by_name(plan, step, step->after, FOR_STORE);
    json_auto_t *shown_from = picture_by_name(plan, step, step->before, FOR_USER);
    json_auto_t *shown_to = picture_by_name(plan, step, step->after, FOR_USER);
    step->differences = json_array();
    note_differences(step, "", (struct pair){from, to}, (struct pair){shown_from, shown_to});
}

static json_t *make_patch(const struct step *step)
{
    /* One that was generated stays. */
    bool with_secret = !is_nothing(json_object_get(step->document, "secret"));
    if (pictures_are_identical(step->section, step->before, step->after, with_secret))
        return NULL;
    json_auto_t *stored = picture_take(step->section, step->before, FOR_STORE);
    json_auto_t *wanted = picture_take(step->section, step->after, FOR_STORE);
    if (!with_secret)
        json_object_del(wanted, "secret");

    json_t *patch = json_object();
    const char *field;
    json_t *value;
    json_object_foreach(wanted, field, value)
        if (!picture_agrees(step->section, field, json_object_get(stored, field), value))
            json_object_set(patch, field, value);
    if (json_object_get(patch, "secret") || json_object_get(patch, "signing"))
        json_object_set(patch, "overlap", json_object_get(step->document, "overlap"));
    return patch;
}

static bool plan_update(struct plan *plan, struct step *step, struct problem *problem)
{
    const struct section *section = step->section;
    json_auto_t *patch = make_patch(step);
    g_clear_pointer(&step->after, section->free);
    if (json_object_size(patch) == 0)
        return true;
    step->after = section_load(section, plan->operation, step->id);
    if (!section->merge(plan->operation, step->after, step->before, patch, problem))
        return false;
    /* There is none if the patch only drops a fallback that has been deleted. */
    list_differences(plan, step);
    if (json_array_size(step->differences))
        step->action = ACTION_UPDATE;
    return true;
}

static bool make_afresh(struct plan *plan, struct step *step, struct problem *problem)
{
    if (g_strcmp0(picture_text(step->document, "secret"), MASK) == 0)
        return problem_set(problem, 422, "secret",
                           "secret is the mask ***, with no earlier value to keep.");
    step->after = step->section->blank(plan->operation->engine);
    return references_resolve(plan, step, problem) &&
           step->section->merge(plan->operation, step->after, NULL, step->document, problem);
}

/* A dump has masks for secrets, and an id for a missing name. */
static void replace_stand_ins(struct step *step)
{
    json_auto_t *stored = picture_take(step->section, step->before, FOR_STORE);
    json_auto_t *shown = picture_take(step->section, step->before, FOR_USER);
    picture_unmask(step->document, shown, stored);
    if (!picture_text(stored, step->section->key))
        json_object_del(step->document, step->section->key);
}

bool plan_compare(struct plan *plan, struct step *step, struct problem *problem)
{
    const struct section *section = step->section;
    if (step->action == ACTION_CREATE)
        return make_afresh(plan, step, problem);

    step->before = section_load(section, plan->operation, step->id);
    if (!step->before)
        return problem_set(problem, 500, NULL, "The stored %s cannot be read.", section->noun);
    if (step->masked || (section->prefix && id_parse(section->prefix, step->name)))
        replace_stand_ins(step);
    return make_afresh(plan, step, problem) && plan_update(plan, step, problem);
}
