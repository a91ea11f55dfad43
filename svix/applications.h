/* Making applications, which other requests may do along the way. Writer's thread. */
#pragma once

#include "delivery/operation.h"
#include "subscriptions/tenant.h"

/*
 * Makes the application that a path names, from the `application` member of the request's body,
 * in `made`. Fails with a 404 if there is no such member, or the caller may not.
 */
bool application_make_implied(struct operation *operation, const char *name, const json_t *member,
                              struct tenant *made);
