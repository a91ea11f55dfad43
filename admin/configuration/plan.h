/*
 * The steps that would make the gateway match a configuration. Making a plan checks everything and
 * writes nothing; carrying it out cannot be refused. It belongs to one operation's run.
 */
#pragma once

#include "admin/configuration/ledger.h"

enum { CONFIGURATION_NAME_MAX = 128, MISTAKES_MAX = 100 };

struct plan_options {
    bool dry_run;
    bool prune;
    bool adopt;
    char *file; /* where it was read from, or NULL */
};

enum action { ACTION_NONE, ACTION_CREATE, ACTION_UPDATE, ACTION_DELETE, ACTION_LEAVE };

struct step {
    const struct section *section;
    int index;    /* of its entry; -1 for what is left over from an earlier run */
    char *tenant; /* NULL unless names are per tenant */
    char *name;
    int64_t id; /* made up, for what a dry run would create */
    json_t *document;
    bool masked; /* the document may have masks */
    bool adopted;
    enum action action;
    void *before, *after; /* either may be NULL */
    json_t *differences;  /* of an update: [{"field", "from", "to"}, …] */
};

struct plan {
    struct operation *operation;
    struct plan_options options;
    char *name;
    bool named; /* by itself, and not after its file */
    struct ledger *ledger;
    GPtrArray *steps;
    GHashTable *by_name, *by_id; /* the same steps */
    GArray *mistakes;            /* of struct problem, whose field is a path in the document */
};

/* Set `operation` and `options`, and zero the rest. The body must be a valid JSON object. */
void plan_make(struct plan *plan, struct span body);
void plan_carry_out(struct plan *plan);
void plan_clear(struct plan *plan);

/* Sets the answer: the changes, or a 422 with the mistakes. In report.c. */
void plan_report(const struct plan *plan, struct answer *answer);

/* The rest is for the files that make a plan. */

/* Notes a mistake in the step's entry or, with NULL, outside any. Returns false. */
bool plan_blame(struct plan *plan, const struct step *step, const struct problem *problem);

struct step *plan_add(struct plan *plan, const struct section *section, int index);

/* Makes a step known by its name and id. */
void plan_enter(struct plan *plan, struct step *step);

/* NULL if no step is for it. */
struct step *plan_find(const struct plan *plan, const struct section *section, const char *tenant,
                       const char *name);

/* entries.c: adds a step for each entry, and finds what it stands for in the store. */
void plan_read(struct plan *plan, struct span body);

/* entries.c: the id of the stored resource that has this name, or that this name is the id of. */
int64_t plan_look_up(struct plan *plan, const struct section *section, const char *tenant,
                     const char *name);

/* compare.c: checks an entry, and sets its step's action. */
bool plan_compare(struct plan *plan, struct step *step, struct problem *problem);
