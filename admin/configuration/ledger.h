/*
 * What each configuration has made, by the configuration's name. Only that may be pruned. A ledger
 * is read whole, and belongs to one operation.
 */
#pragma once

#include "admin/configuration/section.h"

struct ledger;

struct ledger *ledger_load(struct store *store);
void ledger_free(struct ledger *ledger);

/* The configuration that made the resource, or NULL. */
const char *ledger_owner(const struct ledger *ledger, int64_t id);

/* The file that the configuration was last changed from, or NULL. */
const char *ledger_file(const struct ledger *ledger, const char *name);

typedef void ledger_visitor(void *context, const struct section *section, int64_t id);

/* Some of what it visits may since have been deleted. The visitor may release what it is shown. */
void ledger_visit(const struct ledger *ledger, const char *name, ledger_visitor *visit,
                  void *context);

/* A resource has at most one owner, so claiming it takes it from any other. */
void ledger_claim(struct ledger *ledger, const char *name, const struct section *section,
                  int64_t id);
void ledger_release(struct ledger *ledger, int64_t id);

/* Stores what has changed. `file` is where the configuration `name` came from, or NULL. */
void ledger_save(struct ledger *ledger, struct store *store, const char *name, const char *file);
