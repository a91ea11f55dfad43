/* Refusals, in the two shapes that Svix's SDKs decode. */
#include "core/emit.h"
#include "svix/svix.h"

static const char *code_of(int status)
{
    switch (status) {
    case 401:
        return "authentication_failed";
    case 403:
        return "insufficient_access";
    case 404:
        return "not_found";
    case 405:
        return "method_not_allowed";
    case 409:
        return "conflict";
    case 413:
        return "payload_too_large";
    case 429:
        return "too_many_requests";
    default:
        return status < 500 ? "bad_request" : "server_error";
    }
}

static void write_complaint(GString *out, const struct problem *problem)
{
    g_auto(GStrv) path = g_strsplit(problem->field, ".", -1);
    emit_open(out, "detail", '[');
    emit_open(out, NULL, '{');
    emit_open(out, "loc", '[');
    if (!g_str_has_prefix(problem->field, "query."))
        emit_text(out, NULL, "body");
    for (char **step = path; *step; step++)
        emit_text(out, NULL, *step);
    emit_close(out, ']');
    emit_text(out, "msg", problem->detail);
    emit_text(out, "type", "value_error");
    emit_close(out, '}');
    emit_close(out, ']');
}

static void write_refusal(GString *out, struct problem *problem)
{
    emit_open(out, NULL, '{');
    if (problem->status == 422) {
        write_complaint(out, problem);
    } else {
        emit_text(out, "code", code_of(problem->status));
        emit_text(out, "detail", problem->detail);
    }
    emit_close(out, '}');
}

const struct dialect svix_dialect = {"/api/", write_refusal};
