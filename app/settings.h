/* The flags of "postern serve". */
#pragma once

#include "app/snapshots.h"
#include "core/fields.h"
#include "core/log.h"
#include "core/units.h"
#include "store/store.h"

struct settings {
    char *listen;
    char *data;
    char *database;
    char *database_schema;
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

const char *schema_check(const char *text);

/* clang-format off */
#define DATABASE_FIELDS(url_at, schema_at, url_flags, url_about)                                   \
    {"database", FIELD_TEXT, url_at, .max = 4096, .flags = (url_flags), .check = store_url_check,  \
     .about = (url_about)},                                                                        \
    {"database-schema", FIELD_TEXT, schema_at, "postern", .max = 63, .check = schema_check,        \
     .about = "The schema in that database that holds the tables"}
/* clang-format on */
