/* How well each subscription is, and which are unwell, without looking at them all. Main thread. */
#pragma once

#include "delivery/engine.h"

/* From best to worst. */
enum condition {
    CONDITION_HEALTHY,
    CONDITION_PAUSED,
    CONDITION_THROTTLED,
    CONDITION_FAILING,
    CONDITION_UNREACHABLE,
    CONDITION_DISABLED,
    CONDITIONS,
};
#define CONDITION_NAMES "healthy", "paused", "throttled", "failing", "unreachable", "disabled"
extern const char *const condition_names[];

/* Why nothing is being sent to it, or CONDITION_HEALTHY. */
enum condition condition_holding(const struct engine *engine,
                                 const struct subscription *subscription);

/* That, or else whether it is failing. */
enum condition condition_of(const struct engine *engine, const struct subscription *subscription);

/* The subscriptions that may be unwell. */
struct sick_list *sick_list_new(void);
void sick_list_free(struct sick_list *list);

/* For a subscription that is new or has changed. */
void sick_list_review(struct sick_list *list, struct subscription *subscription);

/* After a request to it has failed. `error` may be NULL. */
void sick_list_add(struct sick_list *list, struct subscription *subscription, const char *error);
void sick_list_remove(struct sick_list *list, int64_t subscription);

/* Of its last failed request on this node, or NULL. */
const char *sick_list_error(const struct sick_list *list, int64_t subscription);

struct diagnosis {
    int64_t subscription;
    enum condition condition;
};

/* The unwell of one tenant or (NULL) of all, as an array of diagnoses that the caller frees. */
GArray *sick_list_read(struct sick_list *list, const struct engine *engine, const char *tenant);
