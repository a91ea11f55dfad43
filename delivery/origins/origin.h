/*
 * An origin is a stored thing that events come from: a source or a schedule. This is what the two
 * have in common. An origin belongs to the thread that decoded it; those in force are the main
 * thread's.
 */
#pragma once

#include "core/fields.h"
#include "delivery/engine.h"

/* The first member of a source or a schedule. */
struct origin {
    const struct origin_kind *kind;
    struct engine *engine;
    int64_t id;
    char *tenant;
    char *name;       /* may be NULL, if its kind allows */
    int64_t revision; /* counts its saves */
    int64_t created_ms;
    int64_t updated_ms;
};

/* clang-format off */
#define ORIGIN_AT(member) offsetof(struct origin, member)
#define ORIGIN_HEAD_FIELDS(id_prefix)                                                              \
    {"id", FIELD_ID, ORIGIN_AT(id), .flags = FIELD_KEPT, .prefix = (id_prefix)},                   \
    {"tenant", FIELD_TEXT, ORIGIN_AT(tenant), DEFAULT_TENANT, .max = TENANT_MAX,                   \
     .check = tenant_check, .about = "whose events it publishes"}
#define ORIGIN_TAIL_FIELDS                                                                         \
    {"revision", FIELD_INTEGER, ORIGIN_AT(revision), .max = INT64_C(1) << 53,                      \
     .flags = FIELD_KEPT | FIELD_HIDDEN},                                                          \
    {"created_at", FIELD_TIME, ORIGIN_AT(created_ms), .flags = FIELD_KEPT},                        \
    {"updated_at", FIELD_TIME, ORIGIN_AT(updated_ms), .flags = FIELD_KEPT}
/* clang-format on */

struct origin_kind {
    const char *noun;
    const char *prefix;
    enum resource_kind resource;
    size_t size; /* of the struct that the origin heads */
    const struct field *fields;
    const char *verbatim; /* a field whose parser is given its JSON as text; may be NULL */
    bool global_names;    /* names are unique across tenants, and not only within one */

    /* Checks a user's fields together, and derives the rest. `before` is NULL for a new one. */
    bool (*settle)(struct origin *origin, const struct origin *before, int64_t now_ms,
                   struct problem *problem);

    /* On the main thread, as it comes into force and as it leaves. */
    void (*start)(struct origin *origin);
    void (*stop)(struct origin *origin);

    /* Optional: frees what is not a field. */
    void (*clear)(struct origin *origin);
};

struct origin *origin_new(struct engine *engine, const struct origin_kind *kind);
void origin_free(struct origin *origin);

typedef struct origin origin_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(origin_t, origin_free)

/* Applies a user's document and checks the result. `before` is NULL for a new one. */
bool origin_merge(struct origin *origin, const struct origin *before, const json_t *document,
                  int64_t now_ms, struct problem *problem);

/* On a store's thread. The first two return NULL if there is none, or it cannot be read. */

struct origin *origin_decode(struct engine *engine, const struct origin_kind *kind,
                             struct span document);
struct origin *origin_load(struct engine *engine, const struct origin_kind *kind,
                           struct store *store, int64_t id);

void origin_save(struct origin *origin, struct store *store);

/* On the main thread: the origins in force */

void origins_open(struct engine *engine);
void origins_close(struct engine *engine);

/* The result is valid until the loop next turns. NULL if there is none. */
struct origin *origins_get(const struct engine *engine, int64_t id);
