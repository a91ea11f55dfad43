#include "result.h"

#include <stdio.h>

static void print_figure(const char *name, double value)
{
    printf("\"%s\":%.12g,", name, value);
}

static void print_counts(const struct ledger *ledger)
{
    const struct {
        const char *name;
        int64_t value;
    } counts[] = {
        {"published", ledger->published},
        {"unanswered", ledger->published - ledger->accepted},
        {"answered_200", ledger->answered_200},
        {"refused", ledger->refused},
        {"dropped", ledger->dropped},
        {"connections", ledger->connections},
        {"delivered", ledger->delivered},
        {"lost", ledger_owed(ledger)},
        {"duplicates", ledger->duplicates},
        {"corrupt", ledger->corrupt},
        {"bad_signatures", ledger->bad_signatures},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        print_figure(counts[i].name, (double)counts[i].value);
}

static void print_milliseconds(const char *name, int64_t value_us)
{
    print_figure(name, (double)value_us / 1000);
}

static void print_interval_rates(const struct ledger *ledger)
{
    printf("\"interval_rates\":[");
    for (unsigned i = 0; i < ledger->interval_deliveries->len; i++) {
        double deliveries = (double)g_array_index(ledger->interval_deliveries, int64_t, i);
        printf("%s%.0f", i ? "," : "", deliveries / ledger->options->interval_seconds);
    }
    printf("]");
}

void result_print(const struct ledger *ledger)
{
    double seconds = (double)MAX(ledger->progressed_us - ledger->started_us, 1) / G_USEC_PER_SEC;

    printf("{");
    print_counts(ledger);
    print_figure("seconds", seconds);
    print_figure("rate", (double)ledger->delivered / seconds);
    print_milliseconds("fastest_answer_ms", ledger->fastest_answer_us);
    if (ledger->options->rate) {
        print_milliseconds("p50_ms", histogram_quantile(&ledger->latency_us, 0.5));
        print_milliseconds("p99_ms", histogram_quantile(&ledger->latency_us, 0.99));
        print_milliseconds("max_ms", histogram_quantile(&ledger->latency_us, 1));
    }
    print_interval_rates(ledger);
    printf("}\n");
}

bool result_is_sound(const struct ledger *ledger)
{
    return ledger_is_settled(ledger) && ledger->corrupt == 0 && ledger->bad_signatures == 0;
}
