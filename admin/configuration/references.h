/* What one entry says of another: a fallback, by its name and not its id, and a schedule's type. */
#pragma once

#include "admin/configuration/plan.h"

/* Puts the id in place of the name, in a subscription's entry. */
bool references_resolve(struct plan *plan, const struct step *step, struct problem *problem);

/*
 * The reverse, in a picture. A fallback that has been deleted becomes none. `planned` has steps
 * by id, and may be NULL.
 */
void references_name(struct store *store, GHashTable *planned, json_t *picture);

/* Where types must be catalogued, refuses a schedule whose type the plan leaves uncatalogued. */
bool references_check_type(const struct plan *plan, const struct step *step,
                           struct problem *problem);
