#include "delivery/batches.h"

/* Of a response, each follower's attempt keeps only this much. */
enum { SHARED_RESPONSE_MAX = 256 };

static struct happening happening_to(const struct delivery *known, struct input input)
{
    return (struct happening){known->event, known->subscription, known, .input = input};
}

void batch_form(struct journal *journal, const struct delivery *deliveries,
                struct event *const *events, size_t count)
{
    int64_t id = store_new_id(journal->store);
    g_autoptr(event_t) cargo = event_new_batch(id);
    struct delivery leader = {0};
    for (size_t i = 0; i < count; i++) {
        struct happening enlist = happening_to(
            &deliveries[i], (struct input){INPUT_ENLIST, .batch = id, .leads = !leader.event,
                                           .version = deliveries[i].version});
        struct delivery after;
        if (journal_apply(journal, &enlist, &after) != VERDICT_CHANGED)
            continue;
        if (!leader.event)
            leader = after;
        if (events)
            event_add_member(cargo, events[i], after.collapsed);
    }
    if (leader.event)
        journal_note_delivery(journal, &leader, false, events ? cargo : NULL);
}

static void share_outcome(struct journal *journal, const struct happening *happening,
                          const struct delivery *leader)
{
    enum outcome outcome = leader->phase == PHASE_COMPLETED ? OUTCOME_COMPLETED
                           : leader->phase == PHASE_FAILED  ? OUTCOME_FAILED
                                                            : OUTCOME_NONE;
    g_autoptr(GArray) members = store_read_batch(journal->store, leader);
    for (guint i = 0; i < members->len; i++) {
        const struct delivery *member = &g_array_index(members, struct delivery, i);
        if (member->phase != PHASE_FOLLOWING)
            continue;
        int attempt = member->attempts + (happening->input.kind == INPUT_RESPONSE);
        struct happening follow =
            happening_to(member, (struct input){INPUT_FOLLOW, attempt, .outcome = outcome});
        follow.remarks.error = happening->remarks.error;
        follow.attempt = happening->attempt;
        follow.attempt.number = attempt;
        follow.attempt.response.size = MIN(follow.attempt.response.size, SHARED_RESPONSE_MAX);
        if (outcome == OUTCOME_COMPLETED)
            follow.attempt.response = (struct span){0};
        journal_apply(journal, &follow, NULL);
    }
}

static void halve(struct journal *journal, const struct delivery *leader)
{
    g_autoptr(GArray) array = store_read_batch(journal->store, leader);
    const struct delivery *members = (const struct delivery *)array->data;
    size_t half = array->len / 2;
    batch_form(journal, members, NULL, half);
    batch_form(journal, members + half, NULL, array->len - half);
}

static void disband(struct journal *journal, const struct delivery *leader)
{
    g_autoptr(GArray) members = store_read_batch(journal->store, leader);
    for (guint i = 0; i < members->len; i++) {
        const struct delivery *member = &g_array_index(members, struct delivery, i);
        struct happening leave = happening_to(
            member, (struct input){INPUT_ENLIST, .leads = true, .version = member->version});
        journal_apply(journal, &leave, NULL);
    }
}

/* The batch goes on under its id. A lane that holds it in memory must read it again. */
static void close_ranks(struct journal *journal, const struct delivery *left)
{
    struct place first = {QUEUE_BATCH, left->batch, 0};
    struct delivery leader;
    if (!store_read_queue(journal->store, left->subscription, first, false, &first, 1) ||
        first.position != left->batch ||
        !store_get_delivery(journal->store, first.event, left->subscription, &leader))
        return;
    if (leader.phase == PHASE_FOLLOWING)
        journal_apply(
            journal,
            &(struct happening){leader.event, leader.subscription, .input.kind = INPUT_RELEASE},
            NULL);
    else
        journal_note(journal, (struct change){CHANGE_DELIVERY, .delivery = leader});
}

void batch_follow(struct journal *journal, const struct happening *happening,
                  const struct delivery *before, const struct delivery *after)
{
    enum input_kind kind = happening->input.kind;
    bool leads = before->phase != PHASE_FOLLOWING;
    if (kind == INPUT_CANCEL) {
        close_ranks(journal, before);
    } else if (kind == INPUT_DISBAND) {
        disband(journal, before);
    } else if (leads && (kind == INPUT_RESPONSE || kind == INPUT_ABANDON) &&
               after->version != before->version) {
        share_outcome(journal, happening, after);
        if (happening->input.split && !delivery_is_final(after))
            halve(journal, after);
    }
}
