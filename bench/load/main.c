/*
 * The benchmark's load: producer and subscriber in one process, so both ends read the same clock.
 * Prints one JSON result. Exits with 1 after a loss, a changed byte or a bad signature, and with 2
 * if the run could not be made.
 */
#include "consumers.h"
#include "producers.h"
#include "result.h"
#include "subscriber.h"

/* Returns when all is delivered, or when nothing has happened for too long. */
static void drive(const struct run *run, struct producers *producers, struct consumers *consumers,
                  const struct subscriber *subscriber)
{
    int64_t patience_us = (int64_t)(run->options->patience_seconds * G_USEC_PER_SEC);

    ledger_start(run->ledger);
    for (;;) {
        int64_t next_due_us = producers_publish(producers);
        int64_t give_up_us = run->ledger->progressed_us + patience_us;

        if (producers_are_done(producers) && ledger_is_settled(run->ledger) &&
            subscriber_has_answered(subscriber) && consumers_wind_down(consumers))
            return;
        if (g_get_monotonic_time() >= give_up_us)
            return;
        loop_turn(run->loop, MIN(next_due_us, give_up_us));
    }
}

int main(int argc, char **argv)
{
    struct options options = options_parse(argc, argv);
    struct run run = {&options, loop_new(), payloads_new(&options), ledger_new(&options)};
    struct subscriber *subscriber = subscriber_new(&run);
    struct producers *producers = producers_new(&run);
    struct consumers *consumers = consumers_new(&run);

    drive(&run, producers, consumers, subscriber);
    result_print(run.ledger);
    bool sound = result_is_sound(run.ledger);

    consumers_free(consumers);
    producers_free(producers);
    subscriber_free(subscriber);
    ledger_free(run.ledger);
    payloads_free(run.payloads);
    loop_free(run.loop);
    options_clear(&options);
    return sound ? 0 : 1;
}
