/* Turning Svix's documents into ours, and our complaints into its words. For any thread. */
#pragma once

#include "core/fields.h"
#include "core/units.h"

enum { RATE_MAX = 65535 };

struct translation {
    const json_t *from;
    json_t *to;
    bool whole; /* as in a PUT: what `from` leaves out goes back to its default */
};

/* Whether `to` is to have a value for Svix's member `name`. */
bool translate_covers(const struct translation *translation, const char *name);

/* Copies a member that differs only in name. */
void translate_copy(const struct translation *translation, const char *name, const char *ours);

/* The SDKs' two names for one limit, each in messages a second. */
struct throttle {
    int64_t rate;
    int64_t old_rate;
};

/* clang-format off */
#define THROTTLE_FIELDS(type)                                                                      \
    {"throttleRate", FIELD_INTEGER, offsetof(type, throttle.rate), .min = 1, .max = RATE_MAX,      \
     .about = "the most requests to send in a second"},                                            \
    {"rateLimit", FIELD_INTEGER, offsetof(type, throttle.old_rate), .min = 1, .max = RATE_MAX,     \
     .about = "the older name of throttleRate"}
/* clang-format on */

/* If both are given, the newer name counts. */
void translate_throttle(const struct translation *translation, struct throttle throttle,
                        const char *ours);
void throttle_emit(GString *out, struct rate limit);

/* If the problem is with our field `ours`, says that it is with Svix's `name`. Returns false. */
bool translate_problem(struct problem *problem, const char *ours, const char *name);

/* Says that the problem's field is inside `parent`. Returns false. */
bool translate_place(struct problem *problem, const char *parent);

/* The field type of a json_t *, for a member that is checked where it is used. */
extern const struct field_custom any_json_field;

/* The same for a member that Postern cannot honour: it must be null or empty, and has no slot
 * and no shape. */
extern const struct field_custom unsupported_field;
