#include "delivery/cluster/news.h"

#include "delivery/cargo.h"
#include "delivery/cluster/shards.h"
#include "delivery/cluster/wire.h"

/* Past this, lanes are left to read the payloads for themselves. */
enum { LOADED_BYTES_MAX = 4 * MIB };

/* clang-format off */
#define DELIVERY_MEMBERS(X)                                                                        \
    X(event) X(subscription) X(version) X(phase) X(priority) X(attempts) X(attempts_before)        \
    X(polls) X(started_ms) X(due_ms) X(deadline_ms) X(lease_ms) X(expires_ms) X(escalate_ms)       \
    X(updated_ms) X(collapsed) X(previous) X(batch) X(chain) X(chained) X(unrouted) X(throttles)
/* clang-format on */
#define PUT(member) wire_put(out, change->delivery.member);
#define TAKE(member) change.delivery.member = (__typeof__(change.delivery.member))wire_take(in);

struct hearing {
    struct operation operation;
    int64_t position;
    bool configures;
};

static bool is_configuration(enum change_kind kind)
{
    return kind == CHANGE_SUBSCRIPTION || kind == CHANGE_SUBSCRIPTION_GONE ||
           kind == CHANGE_RESOURCE || kind == CHANGE_ERASURE;
}

/* A document is named and not sent, so that its secrets are stored in one place only. */
static void write_change(GString *out, const struct change *change)
{
    wire_put(out, change->kind);
    if (change->kind == CHANGE_DELIVERY || change->kind == CHANGE_FAILURE) {
        DELIVERY_MEMBERS(PUT)
        wire_put(out, change->finished);
    } else if (change->kind == CHANGE_EVENT) {
        wire_put_text(out, change->event->tenant);
        wire_put(out, event_is_own(change->event));
    } else if (change->kind == CHANGE_RESOURCE) {
        wire_put(out, change->resource->kind);
        wire_put(out, change->resource->id);
        wire_put_text(out, change->resource->tenant);
        wire_put_text(out, change->resource->name);
    } else {
        wire_put(out, change->subscription ? change->subscription->id : change->id);
    }
}

bool news_tell(const struct journal *journal)
{
    bool configures = false;
    for (guint i = 0; journal->changes && i < journal->changes->len; i++) {
        const struct change *change = &g_array_index(journal->changes, struct change, i);
        write_change(store_outgoing_news(journal->store), change);
        configures |= is_configuration(change->kind);
    }
    return configures;
}

static struct resource *read_resource(struct store *store, struct span *in)
{
    struct resource resource = {.kind = (enum resource_kind)wire_take(in)};
    resource.id = wire_take(in);
    resource.tenant = wire_take_text(in);
    resource.name = wire_take_text(in);
    g_autoptr(GBytes) document = store_get_resource(store, resource.kind, resource.id);
    resource.document = span_of_bytes(document);
    return resource_copy(&resource);
}

static struct change read_change(struct store *store, struct span *in)
{
    struct change change = {.kind = (enum change_kind)wire_take(in)};
    if (change.kind == CHANGE_DELIVERY || change.kind == CHANGE_FAILURE) {
        DELIVERY_MEMBERS(TAKE)
        change.finished = wire_take(in);
    } else if (change.kind == CHANGE_EVENT) {
        change.event = event_new();
        change.event->tenant = g_strdup(wire_take_text(in));
        change.event->test = wire_take(in);
    } else if (change.kind == CHANGE_RESOURCE) {
        change.resource = read_resource(store, in);
    } else {
        change.id = wire_take(in);
    }
    if (change.kind == CHANGE_SUBSCRIPTION) {
        change.subscription = subscription_load(store, change.id);
        change.kind = change.subscription ? CHANGE_SUBSCRIPTION : CHANGE_SUBSCRIPTION_GONE;
    }
    return change;
}

static bool wants_cargo(const struct change *change, uint64_t shards)
{
    return change->kind == CHANGE_DELIVERY && change->delivery.phase == PHASE_READY &&
           !change->delivery.batch && shard_of(change->delivery.subscription) & shards;
}

static void load_cargo(struct journal *journal, uint64_t shards)
{
    struct change *changes = (struct change *)journal->changes->data;
    struct event *last = NULL;
    for (guint i = 0; i < journal->changes->len && journal->loaded_bytes < LOADED_BYTES_MAX; i++) {
        const struct delivery *delivery = &changes[i].delivery;
        if (!wants_cargo(&changes[i], shards))
            continue;
        bool same = last && last->id == delivery->event && !last->previous && !delivery->previous;
        last = changes[i].event = same ? event_ref(last) : cargo_load(journal->store, delivery);
        journal->loaded_bytes += last && !same ? sizeof *last + event_bytes(last) : 0;
    }
}

static bool is_whole(const struct change *change)
{
    const struct event *event = change->event;
    return event && !event->erased &&
           (!change->delivery.previous || (event->previous && !event->previous->erased));
}

/*
 * Fetches what this node's lanes are to send, once the turn is over and nobody waits for it.
 * A lane reads for itself whatever this leaves out.
 */
static void fetch_cargo(struct job *job, struct store *store)
{
    struct operation *operation = OWNER(job, struct operation, job);
    struct journal *journal = &operation->journal;
    struct change *changes = (struct change *)journal->changes->data;
    uint64_t shards = operation->engine->cluster->running;
    guint first = 0, count = journal->changes->len;
    while (first < count && !wants_cargo(&changes[first], shards))
        first++;
    if (first == count || !store_begin_peeking(store))
        return;

    for (guint i = first; i < count; i++)
        if (wants_cargo(&changes[i], shards))
            store_foresee_event(store, changes[i].delivery.event);
    load_cargo(journal, shards);
    bool sound = store_end_peeking(store);
    for (guint i = first; i < count; i++)
        if (wants_cargo(&changes[i], shards) && !(sound && is_whole(&changes[i])))
            g_clear_pointer(&changes[i].event, event_unref);
}

static void hearing_done(struct operation *operation, bool committed G_GNUC_UNUSED)
{
    const struct hearing *hearing = (struct hearing *)operation;
    struct cluster *cluster = operation->engine->cluster;
    cluster->self.position = hearing->position;
    /* Somebody's answer is waiting to hear that this node knows. */
    if (hearing->configures)
        cluster_beat(cluster, true);
}

struct job *news_hear(void *context, struct store *store)
{
    static const struct operation_kind kind = {sizeof(struct hearing), ON_WRITER,
                                               .done = hearing_done};
    struct engine *engine = context;
    GString *news = store_incoming_news(store);
    if (news->len == 0 || store_has_failed(store))
        return NULL;

    struct hearing *hearing = operation_new_heard(engine, &kind, store);
    struct journal *journal = &hearing->operation.journal;
    hearing->position = store_position(store);
    for (struct span in = {news->str, news->len}; in.size;) {
        struct change change = read_change(store, &in);
        journal->published += change.kind == CHANGE_EVENT;
        hearing->configures |= is_configuration(change.kind);
        journal_note(journal, change);
    }

    /* What could not be read would pass for deleted. The news stays, for the next batch. */
    if (store_has_failed(store)) {
        journal_clear(journal);
        g_free(hearing);
        return NULL;
    }
    g_string_truncate(news, 0);
    journal_register(journal);
    hearing->operation.job.after = fetch_cargo;
    return &hearing->operation.job;
}
