#include "admin/judgement.h"

#include "core/emit.h"
#include "subscriptions/channels.h"
#include "subscriptions/topics.h"

#include <string.h>

static bool wants_type(const struct subscription *subscription, const char *type)
{
    struct topics *topics = topics_new();
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    for (char **pattern = subscription->types; *pattern; pattern++)
        topics_add(topics, subscription->tenant, *pattern, *pattern);
    topics_match(topics, subscription->tenant, type, found);
    topics_free(topics);
    return found->len > 0;
}

void judgement_set(struct judgement *judgement, bool matched, const char *reason,
                   const char *detail)
{
    *judgement = (struct judgement){matched, reason, .detail = judgement->detail};
    g_string_assign(judgement->detail, detail);
}

void judgement_make(struct judgement *judgement, const struct subscription *subscription,
                    const struct event *event, bool any_type, struct reading *reading)
{
    if (strcmp(subscription->tenant, event->tenant) != 0 &&
        strcmp(subscription->tenant, EVERY_TENANT) != 0) {
        judgement_set(judgement, false, "tenant", "The event belongs to another tenant.");
    } else if (!any_type && !wants_type(subscription, event->type)) {
        g_autofree char *patterns = g_strjoinv(", ", subscription->types);
        judgement_set(judgement, false, "type", "");
        g_string_printf(judgement->detail, "The type %s matches none of the types [%.500s].",
                        event->type, patterns);
    } else if (!channels_admit(subscription->channels, event)) {
        judgement_set(judgement, false, "channel",
                      "The event names none of the subscription's channels.");
    } else if (subscription->filter && event->erased) {
        judgement_set(judgement, false, "erased",
                      "The payload has been erased, so the filter cannot be tried on it.");
    } else if (!filter_passes(subscription->filter, reading)) {
        judgement_set(judgement, false, reading_root(reading) ? "filter" : "not_json", "");
        judgement->clause = filter_explain(subscription->filter, reading, judgement->detail);
    } else {
        judgement_set(judgement, true, "matched", "The event matches the subscription.");
    }
}

void judgement_emit(const struct judgement *judgement, GString *out)
{
    emit_bool(out, "matched", judgement->matched);
    emit_text(out, "reason", judgement->reason);
    emit_text(out, "clause", judgement->clause);
    emit_text(out, "detail", judgement->detail->str);
}
