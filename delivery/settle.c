#include "delivery/settle.h"

#include "delivery/batches.h"
#include "delivery/lane.h"
#include "delivery/operation.h"

enum { RETRY_MS = 500, LINGER_MS = 5, LINGER_MAX = 256 };

struct settlement {
    struct ticket *ticket;
    struct happening happening;
    struct transfer *transfer;
};

struct settler {
    struct engine *engine;
    GArray *waiting;
    struct chore flush;
    struct timer later;
    bool stalled;
};

struct recording {
    struct operation operation;
    GArray *settlements;
};

static GArray *settlements_new(void)
{
    return g_array_sized_new(FALSE, FALSE, sizeof(struct settlement), 16);
}

static void record(struct journal *journal, const struct settlement *settlement)
{
    const struct ticket *ticket = settlement->ticket;
    g_autofree struct delivery *members =
        ticket->company ? tickets_deliveries(ticket->company) : NULL;
    if (members)
        batch_settle(journal, ticket->batch, members, ticket->company->len, &settlement->happening);
    else
        journal_apply(journal, &settlement->happening, NULL);
}

static void recording_foresee(struct operation *operation, struct store *store)
{
    const GArray *settlements = ((struct recording *)operation)->settlements;
    for (guint i = 0; i < settlements->len; i++) {
        const struct happening *happening =
            &g_array_index(settlements, struct settlement, i).happening;
        store_foresee_delivery(store, happening->event, happening->subscription);
    }
}

static void recording_run(struct operation *operation)
{
    const GArray *settlements = ((struct recording *)operation)->settlements;
    for (guint i = 0; i < settlements->len; i++)
        record(&operation->journal, &g_array_index(settlements, struct settlement, i));
}

static void recording_done(struct operation *operation, bool committed)
{
    struct settler *settler = operation->engine->settler;
    g_autoptr(GArray) settlements = ((struct recording *)operation)->settlements;
    settler->stalled = !committed && !operation->engine->stopping;
    if (settler->stalled) {
        g_array_prepend_vals(settler->waiting, settlements->data, settlements->len);
        timer_after(operation->engine->loop, &settler->later, RETRY_MS);
        return;
    }
    for (guint i = 0; i < settlements->len; i++) {
        struct settlement *settlement = &g_array_index(settlements, struct settlement, i);
        if (settlement->transfer)
            transfer_clear(settlement->transfer);
        g_free(settlement->transfer);
        if (settlement->ticket->company)
            lane_release_all(settlement->ticket->company, true);
        else
            lane_release(settlement->ticket);
    }
}

static void submit(struct settler *settler)
{
    static const struct operation_kind kind = {sizeof(struct recording), ON_WRITER, recording_run,
                                               .done = recording_done,
                                               .foresee = recording_foresee};
    timer_stop(&settler->later);
    if (settler->waiting->len == 0)
        return;
    struct recording *recording = operation_new(settler->engine, &kind, NULL, NULL);
    recording->settlements = settler->waiting;
    settler->waiting = settlements_new();
    operation_submit(&recording->operation);
}

static void on_flush(struct chore *chore)
{
    struct settler *settler = OWNER(chore, struct settler, flush);
    if (!settler->stalled)
        submit(settler);
}

static void on_later(struct timer *timer)
{
    submit(OWNER(timer, struct settler, later));
}

void settler_flush(struct settler *settler)
{
    chore_queue(settler->engine->loop, &settler->flush);
}

void settle(struct ticket *ticket, struct happening happening, struct transfer *transfer)
{
    struct settler *settler = ticket->lane->engine->settler;
    happening.event = ticket->delivery.event;
    happening.subscription = ticket->delivery.subscription;
    happening.known = &ticket->delivery;
    struct settlement settlement = {ticket, happening, transfer};
    g_array_append_val(settler->waiting, settlement);
    /* An outcome that nobody is waiting on can ride on the commit of the next publish. */
    if (ticket->delivery.chained || ticket->delivery.batch || ticket->batch ||
        g_hash_table_size(settler->engine->watchers) || settler->waiting->len >= LINGER_MAX)
        settler_flush(settler);
    else if (!settler->later.place)
        timer_after(settler->engine->loop, &settler->later, LINGER_MS);

    g_clear_pointer(&ticket->event, event_unref);
    if (transfer)
        g_clear_pointer(&transfer->event, event_unref);
}

struct settler *settler_new(struct engine *engine)
{
    struct settler *settler = g_new(struct settler, 1);
    *settler =
        (struct settler){engine, settlements_new(), .flush.run = on_flush, .later.fire = on_later};
    return settler;
}

void settler_free(struct settler *settler)
{
    timer_stop(&settler->later);
    g_array_unref(settler->waiting);
    g_free(settler);
}

bool settler_is_stalled(const struct settler *settler)
{
    return settler->stalled;
}

bool settler_is_idle(const struct settler *settler)
{
    return settler->waiting->len == 0;
}
