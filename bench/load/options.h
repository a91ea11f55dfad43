/* The command line. `postern-load --help` describes each field. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct options {
    int gateway_port;
    int second_port;
    int subscriber_port;
    char *token;
    char *secret;
    char *type;
    char *query;
    char *payload_file;
    char *pull_subscription;
    char *svix_application;
    char *authority;
    int payload_bytes;
    int batch_events;
    int connections;
    int consumers;
    int fanout;
    int tenants;
    int types;
    int hosts;
    int answer_ms;
    int rate;
    int events;
    int max_backlog;
    gboolean reshaped;
    gboolean hang_up;
    gboolean idempotency_keys;
    double seconds;
    double interval_seconds;
    double patience_seconds;
};

/* Exits on a bad command line. Release the strings with options_clear. */
struct options options_parse(int argc, char **argv);
void options_clear(struct options *options);

/* With --tenants, the one subscriber that an event is for. They come in no order. */
int options_addressee(const struct options *options, int64_t event);
