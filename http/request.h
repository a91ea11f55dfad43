/*
 * One HTTP request, as its handler sees it. The handler, or whoever it passes the request to, must
 * answer it exactly once, on the server's thread, now or later. Until then it stays valid, but its
 * headers and query can be read only in the handler.
 */
#pragma once

#include "core/actor.h"
#include "core/fields.h"
#include "core/span.h"

struct request;

/* The decoded segment of the path that stands for the route's first "{}", or for any. */
const char *request_segment(const struct request *request);
const char *request_segment_at(const struct request *request, size_t index);

/* Whose token it came with. NULL on a route that has its own `authorize`. */
const struct actor *request_actor(const struct request *request);

/* The same if an answer is to go straight to a request, and NULL if not. */
const struct actor *request_actor_behind(answer_handler *reply, void *caller);

/* Has it cut off, as any GET is, if its token lapses before the answer is sent. For long waits. */
void request_hold(struct request *request);

/* The segment as an id with this prefix, or 0. */
int64_t request_id(const struct request *request, const char *prefix);

/* NULL if there is no such header. */
const char *request_header(const struct request *request, const char *name);

struct span request_body(const struct request *request);

/* Hands over the body, to be freed with g_free. It still counts against the server's memory. */
char *request_take_body(struct request *request, size_t *size);

/* Frees the body and stops counting it, ahead of a long wait. */
void request_release_body(struct request *request);

/* Sets the defaults and then the query's parameters in `target`. `fields` may be NULL for none. */
bool request_query(const struct request *request, const struct field *fields, void *target,
                   struct problem *problem);

/*
 * The same for clients that send more than is asked of them: unknown and empty parameters are
 * ignored, and a FIELD_LIST may be repeated, also as "name[]".
 */
bool request_lax_query(const struct request *request, const struct field *fields, void *target,
                       struct problem *problem);

/* The same as request_query for a body that is a JSON object, with a query that must be empty. */
bool request_document(const struct request *request, const struct field *fields, void *target,
                      struct problem *problem);

/* The body as a JSON object, with a query that must be empty. NULL with a problem. */
json_t *request_json(const struct request *request, struct problem *problem);

/* Whether the client has hung up. */
bool request_is_gone(void *request);

/* Adds a header to the answer that is to come. Both texts are copied. */
void request_add_header(struct request *request, const char *name, const char *value);

/* Appends the document that a refusal carries, on one line. */
void problem_append(GString *out, const struct problem *problem);

/* An answer_handler. */
void request_answer(void *request, struct answer *answer);

/* A route's `authorize`, for one that anyone may call. */
bool request_from_anyone(const struct request *request, void *context, struct problem *problem);

void request_refuse(struct request *request, const struct problem *problem);
