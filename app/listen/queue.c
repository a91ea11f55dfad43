/* Listening with no public address: a queue of our own, whose events are made into requests here.
 */
#include "app/listen/listener.h"
#include "app/progress.h"
#include "core/clock.h"
#include "core/emit.h"
#include "core/units.h"

/* The lease covers ten forwards that all time out. */
#define PULL "{\"max\":10,\"wait\":\"30s\",\"lease\":\"6m\"}"

enum { RESULT_BYTES_MAX = 512 };

static bool create_queue(struct listener *listener, struct remote *remote,
                         const struct field *fields)
{
    const struct listen_flags *flags = listener->flags;
    g_autofree char *description = g_strconcat("postern listen, on ", g_get_host_name(), NULL);
    g_autoptr(GString) document = g_string_new("{\"retry\":{\"max_delay\":\"30s\"}");
    emit_text(document, "description", description);
    /* For when the command is killed, or loses its connection. */
    emit_text(document, "delete_after_idle", "5m");
    flags_emit(fields, flags, document);
    if (flags->types)
        types_emit(document, flags->types);
    emit_close(document, '}');
    return remote_call(remote, "POST", document->str, "/v1/subscriptions");
}

static GPtrArray *make_headers(const struct listener *listener, struct span leased,
                               struct span body)
{
    static const char *const copied[][2] = {
        {"content-type", "event.content_type"},
        {"postern-event-type", "event.type"},
        {"postern-attempt", "attempt"},
        {"postern-test", "event.test"},
        {"webhook-id", "event.id"},
    };
    GPtrArray *headers = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(copied); i++) {
        g_autofree char *value = value_text(leased, copied[i][1]);
        if (*value)
            g_ptr_array_add(headers, g_strconcat(copied[i][0], ": ", value, NULL));
    }
    char now[INTEGER_TEXT_SIZE];
    g_autofree char *id = value_text(leased, "event.id");
    struct signed_message message = {id, integer_format(clock_wall_ms() / SECOND_MS, now),
                                     .body = body};
    g_autofree char *signature = signing_key_sign(listener->key, &message);
    g_ptr_array_add(headers, g_strconcat("webhook-timestamp: ", now, NULL));
    g_ptr_array_add(headers, g_strconcat("webhook-signature: ", signature, NULL));
    g_ptr_array_add(headers, g_strdup("user-agent: Postern"));
    return headers;
}

static bool report(struct remote *remote, struct span leased, const struct answer *answer)
{
    g_autofree char *url = value_text(leased, "completion_url");
    struct span result = span_trim((struct span){answer->body->str, answer->body->len});
    g_autoptr(GString) document = g_string_new("{\"data\":[{");
    emit_text(document, "completion_url", url);
    emit_text(document, "status", answer->status / 100 == 2 ? "completed" : "failed");
    if (result.size <= 16 * KIB && json_is_valid(result))
        emit_raw(document, "result", result.data, result.size);
    else if (result.size)
        emit_bytes(document, "result", result.data, MIN(result.size, RESULT_BYTES_MAX));
    g_string_append(document, "}]}");
    return remote_ask(remote,
                      &(struct client_call){"/v1/completions", .body = span_of_text(document->str),
                                            .patience_ms = NEVER});
}

static bool take_one(struct listener *listener, struct remote *remote, struct span leased)
{
    struct span body = value_at(leased, "event.payload");
    /* Embedded in JSON, a payload has lost the space around it. */
    if (!listener->flags->format || g_ascii_strcasecmp(listener->flags->format, "raw") == 0) {
        g_autofree char *id = value_text(leased, "event.id");
        g_autofree char *path = g_strconcat("/v1/events/", id, "/payload", NULL);
        if (!remote_send(remote, &(struct client_call){path, .patience_ms = NEVER})) {
            bool erased = remote->problem->status == 410;
            if (erased)
                remote->problem->status = 0;
            return erased;
        }
        body = remote->answer;
    }
    g_autoptr(GPtrArray) headers = make_headers(listener, leased, body);
    struct answer answer = {0};
    listener_take(listener, &(struct bin_request){"POST", NULL, (char **)headers->pdata, body},
                  &answer);
    bool reported = report(remote, leased, &answer);
    answer_clear(&answer);
    return reported;
}

static bool take_some(struct listener *listener, struct remote *remote, const char *queue)
{
    g_autofree char *path = g_strconcat(queue, "/pull", NULL);
    struct client_call call = {path, .body = span_of_text(PULL), .patience_ms = NEVER};
    if (!remote_ask(remote, &call))
        return false;
    g_autofree char *kept = g_strndup(remote->answer.data, remote->answer.size);
    struct span all = value_at(span_of_text(kept), "data");
    for (struct span leased = {0}; !listener_is_done(listener) && value_next(all, &leased);)
        if (!take_one(listener, remote, leased))
            return false;
    return true;
}

bool listener_drain_queue(struct listener *listener, const struct field *fields)
{
    const struct listen_flags *flags = listener->flags;
    struct problem *problem = listener->problem, ignored;
    g_auto(remote_t) remote = {&flags->remote, .problem = problem};
    if (!create_queue(listener, &remote, fields))
        return false;
    g_autofree char *id = value_text(remote.answer, "id");
    g_autofree char *secret = value_text(remote.answer, "secret");
    g_autofree char *queue = g_strconcat("/v1/subscriptions/", id, NULL);
    if (!listener->key)
        listener->key = signing_key_parse(secret, problem);
    if (flags->forward && !flags->secret)
        progress_say("Requests are signed with %s; --secret sets one that lasts.", secret);
    progress_say("Listening to %s through the queue %s.", client_url(remote.client), id);

    while (listener->key && !listener_is_done(listener) && take_some(listener, &remote, queue))
        continue;
    if (problem->status == 404)
        problem_set(problem, 404, NULL, "The queue %s has been deleted.", id);
    remote.problem = &ignored;
    remote_send(&remote, &(struct client_call){queue, "DELETE", .despite_interrupt = true});
    return !problem->status || client_is_interrupted();
}
