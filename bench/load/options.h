/* The command line. `postern-load --help` describes each field. */
#pragma once

#include <glib.h>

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
    int payload_bytes;
    int batch_events;
    int connections;
    int consumers;
    int fanout;
    int rate;
    int events;
    int max_backlog;
    gboolean reshaped;
    gboolean idempotency_keys;
    double seconds;
    double interval_seconds;
    double patience_seconds;
};

/* Exits on a bad command line. Release the strings with options_clear. */
struct options options_parse(int argc, char **argv);
void options_clear(struct options *options);
