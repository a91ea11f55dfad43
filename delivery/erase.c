#include "delivery/erase.h"

#include "delivery/notice.h"

static void erase_payload(struct journal *journal, const struct event *event)
{
    journal_cancel(journal, event, 0, "the payload was erased");
    store_erase_shared_responses(journal->store, event->id);
    store_erase_payload(journal->store, event->id);
}

static bool erase_notice(void *context, struct event *notice)
{
    struct journal *journal = context;
    g_autoptr(event_t) whole = store_get_event(journal->store, notice->id, true);
    if (whole && notice_shows_a_result(whole))
        erase_payload(journal, notice);
    return true;
}

void erase_payload_and_echoes(struct journal *journal, const struct event *event)
{
    erase_payload(journal, event);
    notices_visit_about(journal->store, event->id, erase_notice, journal);
    journal_note(journal, (struct change){.kind = CHANGE_ERASURE});
}

bool erase_must_look_outside(struct store *store)
{
    int64_t id = 0;
    return store_find_candidates(store, &(struct search){.tenant = EVERY_TENANT}, 0, &id, 1);
}

static bool delete_if_outside(void *journal, struct event *notice)
{
    if (g_str_equal(notice->tenant, EVERY_TENANT))
        erase_event(journal, notice, false);
    return true;
}

void erase_event(struct journal *journal, const struct event *event, bool look_outside)
{
    journal_cancel(journal, event, 0, NULL);
    store_erase_shared_responses(journal->store, event->id);
    store_delete_events(journal->store, event->id, event->id);
    if (look_outside)
        notices_visit_about(journal->store, event->id, delete_if_outside, journal);
}
