/* Answering with a plan. */
#include "admin/configuration/picture.h"
#include "admin/configuration/plan.h"
#include "core/emit.h"
#include "http/request.h"

static void report_mistakes(const GArray *mistakes, struct answer *answer)
{
    const struct problem *first = &g_array_index(mistakes, struct problem, 0);
    struct problem summary;
    problem_set(&summary, 422, first->field, "Nothing was changed. At %s: %s", first->field,
                first->detail);
    GString *out = answer_start(answer, summary.status);
    answer->content_type = g_strdup("application/problem+json");
    problem_append(out, &summary);
    g_string_truncate(out, out->len - 1);
    emit_open(out, "errors", '[');
    for (guint i = 0; i < mistakes->len; i++) {
        emit_open(out, NULL, '{');
        emit_text(out, "field", first[i].field);
        emit_text(out, "detail", first[i].detail);
        emit_close(out, '}');
    }
    emit_close(out, ']');
    emit_close(out, '}');
}

static void emit_step(GString *out, const struct plan *plan, const struct step *step)
{
    static const char *const actions[] = {
        [ACTION_NONE] = "adopt",    [ACTION_CREATE] = "create", [ACTION_UPDATE] = "update",
        [ACTION_DELETE] = "delete", [ACTION_LEAVE] = "leave",
    };
    const struct section *section = step->section;
    bool has_id = section->prefix && !(step->action == ACTION_CREATE && plan->options.dry_run);
    g_autofree char *entry =
        step->index < 0 ? NULL : g_strdup_printf("%s[%d]", section->name, step->index);
    emit_open(out, NULL, '{');
    emit_text(out, "action", actions[step->action]);
    emit_text(out, "kind", section->noun);
    emit_text(out, "tenant", step->tenant);
    emit_text(out, "name", step->name);
    emit_id(out, "id", section->prefix, has_id ? step->id : 0);
    emit_text(out, "entry", entry);
    emit_raw(out, "fields", "[]", step->differences ? 0 : 2);
    if (step->differences)
        picture_append(out, step->differences, false);
    emit_close(out, '}');
}

void plan_report(const struct plan *plan, struct answer *answer)
{
    if (plan->mistakes->len) {
        report_mistakes(plan->mistakes, answer);
        return;
    }
    g_autoptr(GString) left = g_string_new("[");
    int64_t unchanged = 0;
    GString *out = answer_start(answer, 200);
    emit_open(out, NULL, '{');
    emit_text(out, "name", plan->name);
    emit_bool(out, "dry_run", plan->options.dry_run);
    emit_open(out, "changes", '[');
    for (guint i = 0; i < plan->steps->len; i++) {
        const struct step *step = plan->steps->pdata[i];
        if (step->action == ACTION_NONE && !step->adopted)
            unchanged++;
        else
            emit_step(step->action == ACTION_LEAVE ? left : out, plan, step);
    }
    emit_close(out, ']');
    emit_close(left, ']');
    emit_raw(out, "left_over", left->str, left->len);
    emit_integer(out, "unchanged", unchanged);
    emit_close(out, '}');
}
