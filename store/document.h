/* Keeping a struct that a table of fields describes as a resource. Runs on the store's thread. */
#pragma once

#include "core/fields.h"
#include "store/store.h"

/* `resource` says where it goes; its document is made from `source`. */
void document_save(struct store *store, struct resource resource, const struct field *fields,
                   const void *source);

/* Both set the stored fields in `target`, which the caller clears whatever the result. */
bool document_decode(const struct field *fields, void *target, struct span document);
bool document_load(struct store *store, enum resource_kind kind, int64_t id,
                   const struct field *fields, void *target);

/* Whether there are at least so many of this kind. A NULL tenant is any tenant. */
bool document_count_reaches(struct store *store, enum resource_kind kind, const char *tenant,
                            size_t count);

void document_delete_all(struct store *store, enum resource_kind kind, const char *tenant);

/* Deletes a few of those below `before`, sparing the newest `kept`. True if more may be left. */
bool document_trim(struct store *store, enum resource_kind kind, const char *tenant, int64_t before,
                   size_t kept);

/* Returns the setting with this name, which the caller frees, after storing `value` if it had none.
 */
GBytes *document_settle(struct store *store, const char *name, struct span value);
