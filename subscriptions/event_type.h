/* An entry in the catalogue of event types, which all tenants share. For a store's thread. */
#pragma once

#include "core/fields.h"
#include "store/store.h"

/* Start with a zeroed one. `g_auto(event_type_t)` clears it at the end of the scope. */
struct event_type {
    int64_t number; /* of its record, or 0 while it has none */
    char *name;
    char *description;
    char *schema; /* these three are JSON */
    char *example;
    char *feature_flags;
    char *group;
    bool archived;
    bool deprecated;
    int64_t created_ms;
    int64_t updated_ms;
};

extern const struct field event_type_fields[];

void event_type_clear(struct event_type *type);

typedef struct event_type event_type_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(event_type_t, event_type_clear)

bool event_type_decode(struct span document, struct event_type *type);

/* False if there is none. */
bool event_type_load(struct store *store, const char *name, struct event_type *type);

/* Every name, sorted. The caller frees the array. */
GPtrArray *event_type_names(struct store *store);

/* Sets the fields that a user's document has. */
bool event_type_merge(struct event_type *type, const json_t *document, struct problem *problem);

/* Whether so many more would fit in the catalogue. */
bool event_types_have_room(struct store *store, size_t count, struct problem *problem);

/* A new one fails with a 409 if its name is taken. */
bool event_type_save(struct store *store, struct event_type *type, int64_t now_ms,
                     struct problem *problem);
void event_type_delete(struct store *store, const struct event_type *type);

/* Writes the members, without the braces around them. */
void event_type_emit(const struct event_type *type, GString *out);

/* Sets the 422 for publishing a type that is missing or archived. Returns false. */
bool event_type_refuse(const char *name, struct problem *problem);
