/* A management request on its way through the store, with whatever arguments such requests take. */
#pragma once

#include "delivery/operation.h"
#include "delivery/tasks.h"
#include "http/request.h"

enum { LIST_LIMIT_MAX = 1000 };

struct call {
    struct operation operation;
    int64_t id;       /* from the path */
    json_t *document; /* the body, for those that read it on the writer's thread */

    struct search search;
    int64_t limit;
    int64_t cursor;
    char *cursor_text;
    char *name;
    int order;
    enum replay_which which;
    struct event *event;
};

#define CALL_AT(member) offsetof(struct call, member)
#define CALL_KIND(place, ...)                                                                      \
    {                                                                                              \
        sizeof(struct call), place, __VA_ARGS__, .clear = call_clear                               \
    }

/* clang-format off */
#define LIMIT_FIELD                                                                                \
    {"limit", FIELD_INTEGER, CALL_AT(limit), "50", .min = 1, .max = LIST_LIMIT_MAX,                \
     .about = "the most items to give"}
#define CURSOR_ABOUT "the `next` of the page before"
#define CURSOR_FIELD(id_prefix)                                                                    \
    {"cursor", FIELD_ID, CALL_AT(cursor), .prefix = (id_prefix), .about = CURSOR_ABOUT}
#define TEXT_CURSOR_FIELD(bytes)                                                                   \
    {"cursor", FIELD_TEXT, CALL_AT(cursor_text), .max = (bytes), .about = CURSOR_ABOUT}
#define TENANT_FIELD                                                                               \
    {"tenant", FIELD_TEXT, CALL_AT(search.tenant), .max = TENANT_MAX,                              \
     .check = tenant_or_all_check, .about = "only this tenant's"}
#define RANGE_FIELDS                                                                               \
    {"since", FIELD_TIME, CALL_AT(search.since_ms), .about = "only from this time on"},            \
    {"until", FIELD_TIME, CALL_AT(search.until_ms), .about = "only before this time"}
/* clang-format on */

/* `prefix` is that of the id in the path, or NULL. */
struct call *call_new(struct request *request, struct engine *engine,
                      const struct operation_kind *kind, const char *prefix);

/* Each reads the arguments, from where its name says, and then submits the call or refuses it. */
void call_with_query(struct call *call, const struct field *fields);
void call_with_fields(struct call *call, const struct field *fields);
void call_with_document(struct call *call);

/* Answers with the page that the call's tenant, cursor and limit ask for. `write` appends one. */
typedef void call_writer(struct call *call, struct span document);
void call_list(struct call *call, enum resource_kind kind, const char *prefix, call_writer *write);

void call_clear(struct operation *operation);

/* Sets a 410 if the event's payload has been erased. */
bool call_require_payload(struct operation *operation, const struct event *event);
