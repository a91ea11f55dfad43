/* The flags of "postern serve". */
#pragma once

#include "app/snapshots.h"
#include "core/fields.h"
#include "core/log.h"
#include "core/units.h"

struct settings {
    char *listen;
    char *data;
    char *allow_network;
    char *public_url;
    char *portal_origin;
    char *tls_cert, *tls_key;
    char *ca_file;
    char *proxy;
    char *dns_server;
    char *secret_key_file;
    int64_t retention_ms;
    int64_t max_disk_bytes;
    int64_t max_payload_bytes;
    int64_t max_connections;
    int64_t request_timeout_ms;
    int64_t disable_after_ms;
    int64_t delivery_threads;
    struct rate publish_limit;
    enum log_format log_format;
    bool require_event_types;
    struct snapshot_options snapshots;
};

extern const struct field settings_fields[];
