/*
 * The kinds of resource that a configuration lists, behind one interface. Each checks and stores
 * through the same functions as its own routes. The hooks run on a store's thread.
 */
#pragma once

#include "delivery/operation.h"

struct section {
    const char *name;
    const char *noun;
    enum resource_kind resource;
    const struct field *fields;
    const char *key;          /* the field that tells its entries apart */
    bool per_tenant;          /* only within a tenant */
    const char *prefix;       /* of its ids, one of which stands for a missing name; or NULL */
    const char *const *typed; /* the fields that hold a user's own JSON; ends with NULL */
    bool verbatim;            /* those are kept as written: see json_parse_quoting */

    /* A value with every default. */
    void *(*blank)(struct engine *engine);
    void (*free)(void *value);

    /* Applies a document and writes nothing. `before` is a copy of `value`, or NULL if it is new.
     */
    bool (*merge)(struct operation *operation, void *value, const void *before,
                  const json_t *document, struct problem *problem);

    /* Whatever could make these fail has been checked. */
    void (*save)(struct operation *operation, void *value, const void *before, int64_t id);
    void (*remove)(struct journal *journal, const void *value, int64_t id);
};

extern const struct section tenant_section, event_type_section, subscription_section,
    source_section, schedule_section;

enum { SECTION_COUNT = 5 };
extern const struct section *const sections[SECTION_COUNT];

/* NULL if there is none. */
const struct section *section_named(const char *name);

/* Both return a value to free, or NULL if there is none or it cannot be read. */
void *section_decode(const struct section *section, struct engine *engine, struct span document);
void *section_load(const struct section *section, struct operation *operation, int64_t id);

/* Parses one entry, or what a route shows of one. NULL with a problem. */
json_t *section_parse(const struct section *section, struct span text, struct problem *problem);

bool section_is_verbatim(const struct section *section, const char *field);
