#include "svix/replies.h"

#include "core/emit.h"
#include "core/json.h"
#include "core/text.h"
#include "delivery/intake.h"
#include "store/document.h"

#include <string.h>

enum { TENANT_REPLIES_MAX = 1000 };

static char *digest(struct span bytes)
{
    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)bytes.data, bytes.size);
}

void reply_identify(struct ask *ask, const struct request *request)
{
    const char *key = request_header(request, "Idempotency-Key");
    if (!key || !*key)
        return;
    g_autoptr(GString) identity = g_string_new(NULL);
    emit_integer(identity, "token", ask->operation.actor->token);
    emit_text(identity, "route", ask->recipe->remembered_as);
    for (size_t i = 0; i < ASK_NAMES_MAX; i++)
        emit_text(identity, "name", ask->names[i]);
    g_string_append(identity, key);
    ask->reply_key = digest(span_of_text(identity->str));
    ask->fingerprint = digest(request_body(request));
}

static int64_t oldest_kept(const struct ask *ask)
{
    return id_floor(ask->operation.journal.now_ms - IDEMPOTENCY_WINDOW_MS);
}

bool reply_recall(struct ask *ask)
{
    int64_t id = store_find_resource(ask->store, RESOURCE_REPLY, NULL, ask->reply_key);
    if (id && id < oldest_kept(ask))
        store_delete_resource(ask->store, id);
    g_autoptr(GBytes) stored = id ? store_get_resource(ask->store, RESOURCE_REPLY, id) : NULL;
    if (!stored)
        return false;

    struct span document = span_of_bytes(stored);
    struct span fingerprint = json_member(document, "fingerprint");
    struct span body = json_member(document, "body");
    int status = (int)g_ascii_strtoll(json_member(document, "status").data, NULL, 10);
    if (!text_is((struct span){fingerprint.data + 1, fingerprint.size - 2}, ask->fingerprint))
        problem_set(ask->problem, 409, NULL, KEY_REUSED);
    else if (body.data)
        g_string_append_len(ask_answer(ask, status), body.data, (gssize)body.size);
    else
        ask->operation.answer.status = status;
    return true;
}

void reply_remember(struct ask *ask)
{
    const struct answer *answer = &ask->operation.answer;
    g_autoptr(GString) document = g_string_new("{");
    emit_text(document, "fingerprint", ask->fingerprint);
    emit_integer(document, "status", answer->status);
    if (answer->body)
        emit_raw(document, "body", answer->body->str, answer->body->len);
    emit_close(document, '}');

    /* Under its tenant, so that it is erased with the rest. */
    const char *tenant = ask->application.id ? ask->application.id : "";
    document_trim(ask->store, RESOURCE_REPLY, NULL, oldest_kept(ask), 0);
    document_trim(ask->store, RESOURCE_REPLY, tenant, INT64_MAX, TENANT_REPLIES_MAX - 1);
    store_put_resource(ask->store, &(struct resource){RESOURCE_REPLY,
                                                      store_new_id(ask->store),
                                                      tenant,
                                                      ask->reply_key,
                                                      {document->str, document->len}});
}
