#include "svix/credentials.h"

#include "admin/actions.h"
#include "core/emit.h"
#include "svix/ask.h"
#include "svix/svix.h"
#include "svix/translate.h"

#include <string.h>

json_t *credentials_secret(const char *text)
{
    bool prefixed = g_str_has_prefix(text, "whsec_") || g_str_has_prefix(text, "whsk_");
    return json_sprintf("%s%s", prefixed ? "" : "whsec_", text);
}

/* For an Ed25519 key, Svix answers with the half that receivers verify with. */
static void secret_run(struct ask *ask)
{
    const struct secret *secret = &ask->endpoint->secret;
    GString *out = ask_answer(ask, 200);
    emit_open(out, NULL, '{');
    emit_text(out, "key", secret->public_key ? secret->public_key : secret->text);
    emit_close(out, '}');
}

struct rotation_in {
    char *key;
    int64_t grace_s;
};

static const struct field rotation_in_fields[] = {
    {"key", FIELD_TEXT, offsetof(struct rotation_in, key), .max = SECRET_TEXT_MAX,
     .about = "generated if left out"},
    {"gracePeriodSeconds", FIELD_INTEGER, offsetof(struct rotation_in, grace_s), "86400",
     .max = 90 * DAY_MS / SECOND_MS, .about = "how long the old secret goes on signing too"},
    {0},
};

static void rotate_run(struct ask *ask)
{
    const struct rotation_in *input = ask->input;
    char overlap[UNIT_TEXT_SIZE];
    json_auto_t *document =
        json_pack("{ss}", "overlap", duration_format(input->grace_s * SECOND_MS, overlap));
    if (input->key)
        json_object_set_new(document, "secret", credentials_secret(input->key));
    if (action_rotate(&ask->operation, ask->endpoint, document))
        ask->operation.answer.status = 204;
    else if (ask->problem->status == 409)
        problem_set(ask->problem, 409, NULL,
                    "%d earlier secrets are still in their grace periods. Wait for one to end, or "
                    "end them all with a gracePeriodSeconds of 0.",
                    RETIRED_MAX);
    else
        translate_problem(ask->problem, "secret", "key");
}

static json_t *headers_of(const struct subscription *subscription)
{
    json_t *headers = json_object();
    for (char *const *line = subscription->headers; line && *line; line++) {
        size_t length = strcspn(*line, ":");
        json_object_setn_new(headers, *line, length, json_string(*line + length + strlen(": ")));
    }
    return headers;
}

static bool is_sensitive(const char *name)
{
    static const char *const signs[] = {"auth",  "cookie", "credential", "key",
                                        "passw", "secret", "signature",  "token"};
    g_autofree char *lower = g_ascii_strdown(name, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (strstr(lower, signs[i]))
            return true;
    return false;
}

static void headers_run(struct ask *ask)
{
    json_auto_t *headers = headers_of(ask->endpoint);
    g_autoptr(GString) sensitive = g_string_new("[");
    GString *out = ask_answer(ask, 200);
    emit_open(out, NULL, '{');
    emit_open(out, "headers", '{');
    const char *name;
    json_t *value;
    json_object_foreach(headers, name, value) {
        if (is_sensitive(name))
            emit_text(sensitive, NULL, name);
        else
            emit_text(out, name, json_string_value(value));
    }
    emit_close(out, '}');
    emit_close(sensitive, ']');
    emit_raw(out, "sensitive", sensitive->str, sensitive->len);
    emit_close(out, '}');
}

struct headers_in {
    json_t *headers;
    json_t *deleted;
};

/* clang-format off */
#define HEADERS_FIELD                                                                              \
    {"headers", FIELD_CUSTOM, offsetof(struct headers_in, headers), .custom = &any_json_field,     \
     .about = "names and values to send with each request", .shape = "string{}"}
/* clang-format on */

static const struct field headers_fields[] = {HEADERS_FIELD, {0}};
static const struct field headers_patch_fields[] = {
    HEADERS_FIELD,
    {"deleteHeaders", FIELD_CUSTOM, offsetof(struct headers_in, deleted), .custom = &any_json_field,
     .about = "the names of those to stop sending", .shape = "string[]"},
    {0},
};

static void set_headers(struct ask *ask, json_t *headers)
{
    json_auto_t *document = json_pack("{sO}", "headers", headers);
    if (action_change_subscription(&ask->operation, ask->endpoint, document))
        ask->operation.answer.status = 204;
}

static bool check_headers(const json_t *headers, struct problem *problem)
{
    return json_is_object(headers) ||
           problem_set(problem, 422, "headers", "headers must be an object of names and values.");
}

static void put_headers_run(struct ask *ask)
{
    json_t *headers = ((struct headers_in *)ask->input)->headers;
    if (check_headers(headers, ask->problem))
        set_headers(ask, headers);
}

static void drop_header(json_t *headers, const char *unwanted)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(unwanted));
    const char *name;
    json_t *value;
    void *next;
    json_object_foreach_safe(headers, next, name, value)
    {
        if (g_ascii_strcasecmp(name, trimmed) == 0)
            json_object_del(headers, name);
    }
}

static bool drop_listed(json_t *headers, const json_t *names, struct problem *problem)
{
    bool valid = !names || json_is_array(names);
    for (size_t i = 0; valid && i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        valid = name != NULL;
        if (valid)
            drop_header(headers, name);
    }
    return valid ||
           problem_set(problem, 422, "deleteHeaders", "deleteHeaders must be an array of names.");
}

static void patch_headers_run(struct ask *ask)
{
    const struct headers_in *input = ask->input;
    json_auto_t *headers = headers_of(ask->endpoint);
    if ((input->headers && !check_headers(input->headers, ask->problem)) ||
        !drop_listed(headers, input->deleted, ask->problem))
        return;
    const char *name;
    json_t *value;
    json_object_foreach(input->headers, name, value) {
        drop_header(headers, name);
    }
    json_object_update(headers, input->headers);
    set_headers(ask, headers);
}

#define ENDPOINT_PATH .path = {PART_APPLICATION, PART_ENDPOINT}

ASK_HANDLER(get_secret, ASK_ON(ON_READER), secret_run, ENDPOINT_PATH)
ASK_HANDLER(rotate, ASK_ON(ON_WRITER), rotate_run, ENDPOINT_PATH,
            ASK_BODY(rotation_in_fields, struct rotation_in), .remembered_as = "rotate")
ASK_HANDLER(get_headers, ASK_ON(ON_READER), headers_run, ENDPOINT_PATH)
ASK_HANDLER(put_headers, ASK_ON(ON_WRITER), put_headers_run, ENDPOINT_PATH,
            ASK_BODY(headers_fields, struct headers_in))
ASK_HANDLER(patch_headers, ASK_ON(ON_WRITER), patch_headers_run, ENDPOINT_PATH,
            ASK_BODY(headers_patch_fields, struct headers_in))

const struct route svix_credential_routes[] = {
    {"GET", "/api/v1/app/{}/endpoint/{}/secret", ASKS(get_secret), .open_to = TO_PORTAL},
    {"POST", "/api/v1/app/{}/endpoint/{}/secret/rotate", ASKS(rotate), .open_to = TO_PORTAL},
    {"GET", "/api/v1/app/{}/endpoint/{}/headers", ASKS(get_headers), .open_to = TO_PORTAL},
    {"PUT", "/api/v1/app/{}/endpoint/{}/headers", ASKS(put_headers), .open_to = TO_PORTAL},
    {"PATCH", "/api/v1/app/{}/endpoint/{}/headers", ASKS(patch_headers), .open_to = TO_PORTAL},
    {0},
};
