/* Who is calling, whether the route is for them, and cutting them off when their token lapses. */
#include "core/crypto.h"
#include "http/internal.h"

#include <sys/socket.h>

static bool identify(struct request *request, struct problem *problem)
{
    const struct server *server = request->server;
    const char *header = request_header(request, "Authorization");
    if (!header || g_ascii_strncasecmp(header, "Bearer ", 7) != 0)
        return problem_set(problem, 401, NULL,
                           "Send the gateway's token, as \"Authorization: Bearer TOKEN\".");
    struct span token = span_trim(span_of_text(header + 7));
    if (secrets_equal(token, span_of_text(server->options.token)))
        request->actor = actor_ref(server->operator_actor);
    else if (server->options.identify)
        request->actor = actor_ref(server->options.identify(server->options.context, token));
    return request->actor ? actor_is_current(request->actor, problem)
                          : problem_set(problem, 401, NULL, "This is not the gateway's token.");
}

static bool permit(const struct actor *actor, const struct route *route, struct problem *problem)
{
    static const enum token_scope scopes[] = {
        [NEED_MANAGE] = SCOPE_MANAGE, [NEED_READ] = SCOPE_READ, [NEED_PUBLISH] = SCOPE_PUBLISH};
    if (actor->portal && route->open_to != TO_PORTAL)
        return problem_set(problem, 403, NULL, "A portal link does not allow this.");
    if (actor->tenant && route->open_to == TO_OPERATOR)
        return problem_set(problem, 403, NULL, "This takes a token that is not for one tenant.");
    return route->need == NEED_TOKEN || actor->scope == SCOPE_MANAGE ||
           actor->scope == scopes[route->need] ||
           problem_set(problem, 403, NULL, "This takes a token with the scope %s, not %s.",
                       scope_names[scopes[route->need]], scope_names[actor->scope]);
}

bool guard_admit(struct request *request, struct problem *problem)
{
    const struct route *route = request->route;
    /* Such a caller has no token, and needs to hear that the method is what is wrong. */
    if (!route && request->tokenless)
        return true;
    if (route && route->authorize)
        return route->authorize(request, request->server->options.context, problem);
    return identify(request, problem) && (!route || permit(request->actor, route, problem));
}

const struct actor *request_actor(const struct request *request)
{
    return request->actor;
}

const struct actor *request_actor_behind(answer_handler *reply, void *caller)
{
    return reply == request_answer && caller ? request_actor(caller) : NULL;
}

void request_hold(struct request *request)
{
    request->held = true;
}

/* Whoever has the request then finds its client gone. */
void guard_review(struct connection *connection)
{
    struct request *request = connection->request;
    struct problem problem;
    if (!request || !request->held || !request->handled ||
        actor_is_current(request->actor, &problem))
        return;
    request->held = false;
    if (request->stage == REQUEST_ANSWERED)
        shutdown(connection->fd, SHUT_RDWR);
    else
        connection_refuse(connection, &problem);
}
