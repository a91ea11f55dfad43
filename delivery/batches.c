#include "delivery/batches.h"

static struct happening happening_to(const struct delivery *known, struct input input)
{
    return (struct happening){known->event, known->subscription, known, .input = input};
}

/* Enlists those of the deliveries that are unfinished, and returns the leader. Its event is 0 if
 * none. */
static struct delivery enlist(struct journal *journal, int64_t batch,
                              const struct delivery *members, size_t count)
{
    struct delivery leader = {0};
    for (size_t i = 0; i < count; i++) {
        struct happening join =
            happening_to(&members[i], (struct input){INPUT_ENLIST, .batch = batch,
                                                     .leads = !leader.event || !batch});
        struct delivery after;
        if (journal_apply(journal, &join, &after) == VERDICT_CHANGED && !leader.event)
            leader = after;
    }
    return leader;
}

/* The response is kept only once: it is the same for all, and may quote any of them. */
static struct happening shared_with(const struct happening *happening,
                                    const struct delivery *member, struct input input)
{
    struct happening shared = happening_to(member, input);
    shared.remarks.error = happening->remarks.error;
    shared.attempt = happening->attempt;
    shared.attempt.number = input.attempt;
    shared.attempt.response = (struct span){0};
    return shared;
}

/* A member that left meanwhile may have been erased, or be so later with no way to find this. */
static void keep_response_if_whole(struct journal *journal, const struct happening *happening,
                                   size_t members)
{
    if (attempt_is_shared(&happening->attempt) && members < happening->attempt.members)
        store_erase_response(journal->store, happening->event, &happening->attempt);
}

int64_t batch_open(struct store *store, const struct delivery *members, size_t count)
{
    g_autofree int64_t *events = g_new(int64_t, count);
    for (size_t i = 0; i < count; i++)
        events[i] = members[i].event;
    struct manifest manifest = {store_new_id(store), members->subscription, events, count};
    store_put_manifest(store, &manifest);
    return manifest.batch;
}

void batch_settle(struct journal *journal, int64_t batch, const struct delivery *members,
                  size_t count, const struct happening *happening)
{
    store_delete_manifest(journal->store, batch);
    for (size_t i = 0; i < count; i++)
        store_foresee_delivery(journal->store, members[i].event, members[i].subscription);
    bool completed = happening->input.outcome == OUTCOME_COMPLETED;
    struct delivery leader = completed ? members[0] : enlist(journal, batch, members, count);
    struct happening first = *happening;
    first.event = leader.event;
    first.subscription = leader.subscription;
    first.known = &leader;
    first.input.attempt = first.attempt.number = leader.attempts + 1;
    first.input.batch = batch;
    struct delivery after = {0};
    if (leader.event)
        journal_apply(journal, &first, &after);
    if (!completed)
        return;

    size_t stayed = after.phase == PHASE_COMPLETED;
    for (size_t i = 1; i < count; i++) {
        first.input.attempt = members[i].attempts + 1;
        struct happening rest = shared_with(happening, &members[i], first.input);
        stayed += journal_apply(journal, &rest, &after) == VERDICT_CHANGED &&
                  after.phase == PHASE_COMPLETED;
    }
    keep_response_if_whole(journal, &first, stayed);
}

static void recover(struct journal *journal, const struct manifest *manifest)
{
    struct store *store = journal->store;
    store_delete_manifest(store, manifest->batch);
    for (size_t i = 0; i < manifest->count; i++)
        store_foresee_delivery(store, manifest->events[i], manifest->subscription);
    g_autofree struct delivery *members = g_new(struct delivery, manifest->count);
    size_t count = 0;
    for (size_t i = 0; i < manifest->count; i++)
        count +=
            store_get_delivery(store, manifest->events[i], manifest->subscription, &members[count]);
    enlist(journal, manifest->batch, members, count);
}

void batches_recover(struct journal *journal, GArray *subscriptions)
{
    for (struct manifest manifest = {0}; store_next_manifest(journal->store, &manifest);
         g_free(manifest.events)) {
        g_autoptr(subscription_t) live = registry_get(journal->registry, manifest.subscription);
        if (!subscriptions || !live ||
            g_array_binary_search(subscriptions, &manifest.subscription, compare_ids, NULL))
            recover(journal, &manifest);
    }
}

/* Returns how many followed. */
static size_t share_outcome(struct journal *journal, const struct happening *happening,
                            const struct delivery *leader)
{
    enum outcome outcome = leader->phase == PHASE_COMPLETED ? OUTCOME_COMPLETED
                           : leader->phase == PHASE_FAILED  ? OUTCOME_FAILED
                                                            : OUTCOME_NONE;
    g_autoptr(GArray) members = store_read_batch(journal->store, leader);
    size_t followers = 0;
    for (guint i = 0; i < members->len; i++) {
        const struct delivery *member = &g_array_index(members, struct delivery, i);
        if (member->phase != PHASE_FOLLOWING)
            continue;
        int attempt = member->attempts + (happening->input.kind == INPUT_RESPONSE);
        struct happening follow =
            shared_with(happening, member,
                        (struct input){INPUT_FOLLOW, attempt, outcome,
                                       .throttled = happening->input.throttled});
        journal_apply(journal, &follow, NULL);
        followers++;
    }
    return followers;
}

static void halve(struct journal *journal, const struct delivery *leader)
{
    g_autoptr(GArray) array = store_read_batch(journal->store, leader);
    const struct delivery *members = (const struct delivery *)array->data;
    size_t half = array->len / 2;
    enlist(journal, store_new_id(journal->store), members, half);
    enlist(journal, store_new_id(journal->store), members + half, array->len - half);
}

static void disband(struct journal *journal, const struct delivery *leader)
{
    g_autoptr(GArray) members = store_read_batch(journal->store, leader);
    enlist(journal, 0, (const struct delivery *)members->data, members->len);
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
    if (kind == INPUT_DISBAND) {
        disband(journal, before);
    } else if (leads && (kind == INPUT_RESPONSE || kind == INPUT_ABANDON)) {
        size_t followers =
            after->version != before->version ? share_outcome(journal, happening, after) : 0;
        keep_response_if_whole(journal, happening, followers + 1);
        if (happening->input.split && !delivery_is_final(after))
            halve(journal, after);
    } else if (delivery_is_final(after) && kind != INPUT_FOLLOW) {
        close_ranks(journal, before);
    }
}
