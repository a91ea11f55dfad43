/* A schedule: an event to publish at each occurrence of a cron expression. See origin.h. */
#pragma once

#include "core/cron.h"
#include "delivery/origins/origin.h"

enum schedule_state { SCHEDULE_ACTIVE, SCHEDULE_PAUSED };

/* Which occurrences are published, of those that were missed. */
enum catch_up { CATCH_UP_LATEST, CATCH_UP_ALL, CATCH_UP_NONE };

struct schedule {
    struct origin origin;
    char *expression;
    char *zone_name;
    enum schedule_state state;
    enum catch_up catch_up;
    char *type;
    char *key;
    enum priority priority;
    int64_t ttl_ms;
    char *payload;   /* JSON as it was written, or NULL */
    int64_t next_ms; /* the first occurrence not yet dealt with; 0 while paused */
    int64_t last_ms; /* the last one published, or 0 */
    int64_t last_event;

    struct cron cron; /* these two are set by schedule_prepare */
    GTimeZone *zone;
    struct timer timer; /* while in force */
};

extern const struct field schedule_fields[];
extern const struct origin_kind schedule_kind;

/* Reads the expression and the zone, which may have left the system since it was saved. */
bool schedule_prepare(struct schedule *schedule, struct problem *problem);

/*
 * Moves a prepared schedule that is due past its missed occurrences and then past one more, which
 * it returns for publishing. Returns 0 if that leaves none due. Pure.
 */
int64_t schedule_advance(struct schedule *schedule, int64_t now_ms);

/* On a store's thread: a schedule whose events would be refused is better refused itself. */
bool schedule_check_catalogue(struct store *store, const struct origin *origin,
                              const struct origin *before, struct problem *problem);
