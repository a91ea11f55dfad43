#include "ledger.h"

struct ledger *ledger_new(const struct options *options)
{
    struct ledger *ledger = g_new0(struct ledger, 1);

    ledger->options = options;
    ledger->arrived = g_array_new(FALSE, TRUE, sizeof(uint8_t));
    ledger->interval_deliveries = g_array_new(FALSE, TRUE, sizeof(int64_t));
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    g_array_free(ledger->arrived, TRUE);
    g_array_free(ledger->interval_deliveries, TRUE);
    g_free(ledger);
}

void ledger_start(struct ledger *ledger)
{
    ledger_note_progress(ledger);
    ledger->started_us = ledger->progressed_us;
}

int64_t ledger_due_us(const struct ledger *ledger, int64_t event)
{
    int rate = ledger->options->rate;

    return ledger->started_us + (rate ? event * G_USEC_PER_SEC / rate : 0);
}

void ledger_note_progress(struct ledger *ledger)
{
    ledger->progressed_us = g_get_monotonic_time();
}

void ledger_note_acceptance(struct ledger *ledger, int status, int64_t events, int64_t sent_us)
{
    ledger_note_progress(ledger);

    int64_t answer_us = ledger->progressed_us - sent_us;
    if (ledger->accepted == 0 || answer_us < ledger->fastest_answer_us)
        ledger->fastest_answer_us = answer_us;
    ledger->accepted += events;
    ledger->answered_200 += status == 200;
}

/* Grows the array with zeroes as needed. */
static void *element_at(GArray *array, int64_t index)
{
    if (index >= array->len)
        g_array_set_size(array, (unsigned)index + 1);
    return array->data + index * g_array_get_element_size(array);
}

static bool mark_first_arrival(struct ledger *ledger, int64_t delivery)
{
    uint8_t *byte = element_at(ledger->arrived, delivery / 8);
    uint8_t bit = (uint8_t)(1U << (delivery % 8));
    bool first = !(*byte & bit);

    *byte |= bit;
    return first;
}

static void note_delivery(struct ledger *ledger, int64_t event)
{
    int64_t interval_us = (int64_t)(ledger->options->interval_seconds * G_USEC_PER_SEC);

    ledger_note_progress(ledger);
    ledger->delivered++;
    if (ledger->options->rate)
        histogram_add(&ledger->latency_us, ledger->progressed_us - ledger_due_us(ledger, event));
    if (interval_us) {
        int64_t interval = (ledger->progressed_us - ledger->started_us) / interval_us;
        ++*(int64_t *)element_at(ledger->interval_deliveries, interval);
    }
}

void ledger_note_arrival(struct ledger *ledger, enum payload_verdict verdict, int64_t event,
                         int64_t subscriber)
{
    int fanout = ledger->options->fanout;

    /* A run ends only when it has everything, so whatever is left of one is a repeat. */
    if (verdict == PAYLOAD_OF_ANOTHER_RUN) {
        ledger->duplicates++;
        return;
    }

    if (ledger->options->tenants)
        subscriber = subscriber == options_addressee(ledger->options, event) ? 0 : -1;
    bool expected = event < ledger->published && subscriber >= 0 && subscriber < fanout;
    if (verdict == PAYLOAD_CORRUPT || !expected)
        ledger->corrupt++;
    else if (mark_first_arrival(ledger, event * fanout + subscriber))
        note_delivery(ledger, event);
    else
        ledger->duplicates++;
}

int64_t ledger_owed(const struct ledger *ledger)
{
    return ledger->published * ledger->options->fanout - ledger->delivered;
}

bool ledger_is_settled(const struct ledger *ledger)
{
    return ledger->accepted == ledger->published && ledger_owed(ledger) == 0;
}
