#include "options.h"

#include "fatal.h"

#include <stdint.h>

static struct options parsed = {
    .payload_bytes = 1024,
    .connections = 128,
    .consumers = 4,
    .fanout = 1,
    .types = 1,
    .hosts = 1,
    .seconds = 5,
    .patience_seconds = 30,
};

static const GOptionEntry ENTRIES[] = {
    {"gateway-port", 0, 0, G_OPTION_ARG_INT, &parsed.gateway_port,
     "Publish to this port of 127.0.0.1", "PORT"},
    {"second-port", 0, 0, G_OPTION_ARG_INT, &parsed.second_port,
     "Make every other connection to this port instead", "PORT"},
    {"subscriber-port", 0, 0, G_OPTION_ARG_INT, &parsed.subscriber_port,
     "Take deliveries on this port, subscriber N at path /N", "PORT"},
    {"token", 0, 0, G_OPTION_ARG_STRING, &parsed.token, "Bearer token", "TOKEN"},
    {"secret", 0, 0, G_OPTION_ARG_STRING, &parsed.secret,
     "Verify Standard Webhooks signatures with this secret", "whsec_..."},
    {"type", 0, 0, G_OPTION_ARG_STRING, &parsed.type, "Type of each event", "TYPE"},
    {"query", 0, 0, G_OPTION_ARG_STRING, &parsed.query, "Further parameters of a single publish",
     "TEXT"},
    {"batch-events", 0, 0, G_OPTION_ARG_INT, &parsed.batch_events,
     "Publish N events a request, and expect deliveries as NDJSON of envelopes", "N"},
    {"payload-bytes", 0, 0, G_OPTION_ARG_INT, &parsed.payload_bytes, "Size of each payload (1024)",
     "N"},
    {"payload-file", 0, 0, G_OPTION_ARG_FILENAME, &parsed.payload_file,
     "Cycle through these payloads instead, a JSON object a line", "FILE"},
    {"reshaped", 0, 0, G_OPTION_ARG_NONE, &parsed.reshaped,
     "Expect a template's body, with only the members run and event as published", NULL},
    {"connections", 0, 0, G_OPTION_ARG_INT, &parsed.connections, "Producer connections (128)", "N"},
    {"fanout", 0, 0, G_OPTION_ARG_INT, &parsed.fanout, "Deliveries owed per event, 0 or more (1)",
     "N"},
    {"tenants", 0, 0, G_OPTION_ARG_INT, &parsed.tenants,
     "Send each event to one subscriber S, as tenant t(S mod N) and type TYPE.(S div N)", "N"},
    {"types", 0, 0, G_OPTION_ARG_INT, &parsed.types, "Subscribers in each of those tenants (1)",
     "N"},
    {"hosts", 0, 0, G_OPTION_ARG_INT, &parsed.hosts,
     "Take deliveries on N addresses, from 127.0.0.1 up (1)", "N"},
    {"authority", 0, 0, G_OPTION_ARG_FILENAME, &parsed.authority,
     "Take them over TLS, with certificates issued by this certificate and key", "FILE"},
    {"answer-ms", 0, 0, G_OPTION_ARG_INT, &parsed.answer_ms, "Answer each delivery after this long",
     "MS"},
    {"hang-up", 0, 0, G_OPTION_ARG_NONE, &parsed.hang_up,
     "Answer each delivery with Connection: close", NULL},
    {"rate", 0, 0, G_OPTION_ARG_INT, &parsed.rate,
     "Publish N events a second and measure latency (default: closed loop)", "N"},
    {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &parsed.seconds, "How long to publish (5)", "S"},
    {"events", 0, 0, G_OPTION_ARG_INT, &parsed.events, "Publish N events, however long it takes",
     "N"},
    {"max-backlog", 0, 0, G_OPTION_ARG_INT, &parsed.max_backlog,
     "Pause publishing while N deliveries are owed (default: never)", "N"},
    {"idempotency-keys", 0, 0, G_OPTION_ARG_NONE, &parsed.idempotency_keys,
     "Send a random Idempotency-Key with each event", NULL},
    {"svix-application", 0, 0, G_OPTION_ARG_STRING, &parsed.svix_application,
     "Publish through Svix's route, as messages of this application", "ID"},
    {"pull-subscription", 0, 0, G_OPTION_ARG_STRING, &parsed.pull_subscription,
     "Pull from this subscription and complete, 100 at a time", "ID"},
    {"consumers", 0, 0, G_OPTION_ARG_INT, &parsed.consumers, "Connections that pull (4)", "N"},
    {"interval-seconds", 0, 0, G_OPTION_ARG_DOUBLE, &parsed.interval_seconds,
     "Also report the delivery rate of each interval", "S"},
    {"patience-seconds", 0, 0, G_OPTION_ARG_DOUBLE, &parsed.patience_seconds,
     "Count what is owed as lost after this long without progress (30)", "S"},
    G_OPTION_ENTRY_NULL,
};

static void require_range(const char *name, double value, double least, double most)
{
    if (!(value >= least && value <= most))
        fatal("--%s must be from %.10g to %.10g", name, least, most);
}

static void validate(const struct options *options)
{
    const double day_seconds = 86400;

    if (!options->type)
        fatal("--type is required");
    require_range("batch-events", options->batch_events, 0, UINT16_MAX);
    require_range("gateway-port", options->gateway_port, 1, UINT16_MAX);
    require_range("second-port", options->second_port, 0, UINT16_MAX);
    require_range("subscriber-port", options->subscriber_port, 1, UINT16_MAX);
    require_range("payload-bytes", options->payload_bytes, 64, 1 << 24);
    require_range("connections", options->connections, 1, UINT16_MAX);
    require_range("consumers", options->consumers, 1, UINT16_MAX);
    require_range("fanout", options->fanout, 0, UINT16_MAX);
    require_range("tenants", options->tenants, 0, 1 << 20);
    require_range("types", options->types, 1, 1 << 10);
    require_range("hosts", options->hosts, 1, UINT16_MAX);
    require_range("answer-ms", options->answer_ms, 0, UINT16_MAX);
    require_range("rate", options->rate, 0, INT32_MAX);
    require_range("events", options->events, 0, INT32_MAX);
    require_range("max-backlog", options->max_backlog, 0, INT32_MAX);
    require_range("seconds", options->seconds, 0.01, day_seconds);
    require_range("interval-seconds", options->interval_seconds, 0, day_seconds);
    require_range("patience-seconds", options->patience_seconds, 0.01, day_seconds);
}

struct options options_parse(int argc, char **argv)
{
    GOptionContext *context = g_option_context_new("- publish to a gateway and check what arrives");
    GError *error = NULL;

    g_option_context_add_main_entries(context, ENTRIES, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error))
        fatal("%s", error->message);
    if (argc > 1)
        fatal("unexpected argument %s", argv[1]);
    g_option_context_free(context);
    validate(&parsed);
    return parsed;
}

void options_clear(struct options *options)
{
    g_free(options->token);
    g_free(options->secret);
    g_free(options->type);
    g_free(options->query);
    g_free(options->payload_file);
    g_free(options->pull_subscription);
    g_free(options->svix_application);
    g_free(options->authority);
}

int options_addressee(const struct options *options, int64_t event)
{
    uint64_t mixed = (uint64_t)event * 0x9E3779B97F4A7C15U;

    mixed = (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15U;
    return (int)((mixed >> 32) % (uint64_t)(options->tenants * options->types));
}
