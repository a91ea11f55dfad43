#include "admin/configuration/plan.h"

#include "admin/configuration/picture.h"
#include "admin/configuration/references.h"
#include "subscriptions/event_type.h"
#include "subscriptions/tenant.h"

#include <string.h>

static void drop_values(struct step *step)
{
    g_clear_pointer(&step->before, step->section->free);
    g_clear_pointer(&step->after, step->section->free);
}

static void step_free(void *item)
{
    struct step *step = item;
    drop_values(step);
    json_decref(step->document);
    json_decref(step->differences);
    g_free(step->tenant);
    g_free(step->name);
    g_free(step);
}

struct step *plan_add(struct plan *plan, const struct section *section, int index)
{
    struct step *step = g_new(struct step, 1);
    *step = (struct step){section, .index = index};
    g_ptr_array_add(plan->steps, step);
    return step;
}

static char *full_name(const struct section *section, const char *tenant, const char *name)
{
    return g_strjoin("\n", section->name, name, tenant, NULL);
}

void plan_enter(struct plan *plan, struct step *step)
{
    g_hash_table_insert(plan->by_name, full_name(step->section, step->tenant, step->name), step);
    g_hash_table_insert(plan->by_id, &step->id, step);
}

struct step *plan_find(const struct plan *plan, const struct section *section, const char *tenant,
                       const char *name)
{
    g_autofree char *key = full_name(section, tenant, name);
    return g_hash_table_lookup(plan->by_name, key);
}

bool plan_blame(struct plan *plan, const struct step *step, const struct problem *problem)
{
    struct problem mistake = *problem;
    if (step)
        g_snprintf(mistake.field, sizeof mistake.field, "%s[%d]%s%s", step->section->name,
                   step->index, *problem->field ? "." : "", problem->field);
    if (plan->mistakes->len < MISTAKES_MAX)
        g_array_append_val(plan->mistakes, mistake);
    return false;
}

static char *name_after(const char *file)
{
    char *name = g_path_get_basename(file ? file : "postern");
    char *dot = strrchr(name, '.');
    if (dot && dot != name)
        *dot = '\0';
    return name;
}

static void note_left_over(void *context, const struct section *section, int64_t id)
{
    struct plan *plan = context;
    if (g_hash_table_contains(plan->by_id, &id))
        return;
    void *value = section_load(section, plan->operation, id);
    if (!value) {
        ledger_release(plan->ledger, id);
        return;
    }
    json_auto_t *picture = picture_take(section, value, FOR_STORE);
    const char *name = picture_text(picture, section->key);
    char text[ID_TEXT_SIZE];
    struct step *step = plan_add(plan, section, -1);
    step->tenant = section->per_tenant ? g_strdup(picture_text(picture, "tenant")) : NULL;
    step->name = g_strdup(name ? name : id_format(section->prefix, id, text));
    step->id = id;
    step->action = plan->options.prune ? ACTION_DELETE : ACTION_LEAVE;
    step->before = value;
    plan_enter(plan, step);
}

static bool is_own(const struct plan *plan, const struct step *step)
{
    return g_strcmp0(ledger_owner(plan->ledger, step->id), plan->name) == 0;
}

/* Two teams' files may both be called postern.yaml, and must not prune each other's work. */
static bool check_namesake(const struct plan *plan, struct problem *problem)
{
    const char *earlier = ledger_file(plan->ledger, plan->name);
    if (plan->named || (earlier && g_strcmp0(earlier, plan->options.file) == 0))
        return true;
    bool disowns = false;
    for (guint i = 0; i < plan->steps->len; i++) {
        const struct step *step = plan->steps->pdata[i];
        /* Tenants and event types, which have no prefix, may well be in both. */
        if (step->index >= 0 && step->section->prefix && is_own(plan, step))
            return true;
        disowns |= step->index < 0;
    }
    return !disowns ||
           problem_set(problem, 422, "name",
                       "The configuration %.64s came from %.128s, and this lists none of what that "
                       "made. Give this a name of its own or, if it is the same, \"name: %.64s\".",
                       plan->name, earlier ? earlier : "elsewhere", plan->name);
}

static bool check_owner(const struct plan *plan, struct step *step, struct problem *problem)
{
    const char *owner = ledger_owner(plan->ledger, step->id);
    if (step->action == ACTION_CREATE || is_own(plan, step))
        return true;
    step->adopted = plan->options.adopt;
    return !owner || step->adopted || step->action == ACTION_NONE ||
           problem_set(problem, 409, NULL,
                       "%.128s was made by the configuration %s. Change it there, or take it over "
                       "with --adopt.",
                       step->name, owner);
}

/* `aliases` has those of the entries before this one. */
static bool check_aliases(const struct plan *plan, const struct step *step, GHashTable *aliases,
                          struct problem *problem)
{
    struct tenant *tenant = step->after;
    if (step->section != &tenant_section || !tenant)
        return true;
    tenant->number = step->before ? step->id : 0;
    const struct step *namesake =
        tenant->alias ? plan_find(plan, step->section, NULL, tenant->alias) : NULL;
    if (tenant->alias &&
        ((namesake && namesake != step) || !g_hash_table_add(aliases, g_strdup(tenant->alias))))
        return problem_set(problem, 409, "alias", "Another entry has this as its id or alias.");
    return tenant_check_names(plan->operation->journal.store, tenant, problem);
}

static void check_entries(struct plan *plan)
{
    g_autoptr(GHashTable) aliases = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
    size_t new_types = 0;
    struct problem problem;
    for (guint i = 0; i < plan->steps->len && plan->mistakes->len < MISTAKES_MAX; i++) {
        struct step *step = plan->steps->pdata[i];
        if (!step->document)
            continue;
        if (!plan_compare(plan, step, &problem) || !check_owner(plan, step, &problem) ||
            !check_aliases(plan, step, aliases, &problem) ||
            !references_check_type(plan, step, &problem))
            plan_blame(plan, step, &problem);
        new_types += step->section == &event_type_section && step->action == ACTION_CREATE;
        g_clear_pointer(&step->document, json_decref);
        if (step->action == ACTION_NONE)
            drop_values(step);
    }
    if (new_types && !event_types_have_room(plan->operation->journal.store, new_types, &problem)) {
        g_strlcpy(problem.field, event_type_section.name, sizeof problem.field);
        plan_blame(plan, NULL, &problem);
    }
}

void plan_make(struct plan *plan, struct span body)
{
    plan->ledger = ledger_load(plan->operation->journal.store);
    plan->steps = g_ptr_array_new_with_free_func(step_free);
    plan->by_name = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
    plan->by_id = g_hash_table_new(hash_id, g_int64_equal);
    plan->mistakes = g_array_new(FALSE, FALSE, sizeof(struct problem));
    plan_read(plan, body);
    plan->named = plan->name != NULL;
    if (!plan->named)
        plan->name = name_after(plan->options.file);

    /* An entry that could not be read would seem to have been left out. */
    if (plan->mistakes->len == 0)
        ledger_visit(plan->ledger, plan->name, note_left_over, plan);
    struct problem problem;
    if (!check_namesake(plan, &problem))
        plan_blame(plan, NULL, &problem);
    check_entries(plan);
}

static void prune(struct plan *plan, const struct section *section)
{
    for (guint i = 0; i < plan->steps->len; i++) {
        const struct step *step = plan->steps->pdata[i];
        if (step->section != section || step->action != ACTION_DELETE)
            continue;
        section->remove(&plan->operation->journal, step->before, step->id);
        ledger_release(plan->ledger, step->id);
    }
}

void plan_carry_out(struct plan *plan)
{
    for (guint i = 0; i < plan->steps->len; i++) {
        const struct step *step = plan->steps->pdata[i];
        if (step->action == ACTION_CREATE || step->action == ACTION_UPDATE)
            step->section->save(plan->operation, step->after, step->before, step->id);
        if (step->action == ACTION_CREATE || step->adopted)
            ledger_claim(plan->ledger, plan->name, step->section, step->id);
    }
    /* Tenants go last, when it is known whether anything still uses them. */
    for (size_t i = SECTION_COUNT; i-- > 0;)
        prune(plan, sections[i]);
    ledger_save(plan->ledger, plan->operation->journal.store, plan->name, plan->options.file);
}

void plan_clear(struct plan *plan)
{
    g_hash_table_unref(plan->by_name);
    g_hash_table_unref(plan->by_id);
    g_ptr_array_unref(plan->steps);
    g_array_unref(plan->mistakes);
    ledger_free(plan->ledger);
    g_free(plan->name);
}
