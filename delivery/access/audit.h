/*
 * The log of changes to configuration. An operation shows it every resource that it writes, so no
 * handler has to. Entries are resources too, written in the same transaction, and hold the names
 * of fields but never their values. For a store's thread.
 */
#pragma once

#include "core/actor.h"
#include "core/fields.h"
#include "store/store.h"

#define ID_AUDIT "aud_"

enum audit_action { AUDIT_CREATED = 1, AUDIT_UPDATED, AUDIT_DELETED };

struct audit_entry {
    int64_t id;
    int64_t at_ms;
    int64_t token;
    char *token_name;
    char *token_tenant;
    enum audit_action action;
    char *kind;
    char *resource;
    char *tenant;
    char *fields; /* JSON */
};

extern const struct field audit_fields[];

/* What one operation has changed so far. It starts with only its first three members set. */
struct audit {
    struct store *store;
    const struct actor *actor;
    int64_t now_ms;
    GHashTable *tenants; /* each maps to whether it has gained something */
};

/* The store must still hold the version that this replaces, if any. */
void audit_note(struct audit *audit, const struct resource *resource);

/* Drops the entries past the log's bounds, and enrols the tenants that were named. */
void audit_close(struct audit *audit);
