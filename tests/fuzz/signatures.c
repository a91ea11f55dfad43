/*
 * The input is a line with a source's fields, then a webhook: headers, an empty line and a body.
 * The first line is also read as a completion receipt.
 */
#include "core/json.h"
#include "delivery/origins/labels.h"
#include "delivery/origins/verify.h"
#include "delivery/signing.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static const char *find_header(const void *headers, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_hash_table_lookup((GHashTable *)headers, lower);
}

static GHashTable *take_headers(struct span *input)
{
    GHashTable *headers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (;;) {
        g_autofree char *line = take_text(input);
        const char *colon = strchr(line, ':');
        if (!colon)
            return headers;
        g_hash_table_replace(headers, g_ascii_strdown(line, colon - line),
                             g_strstrip(g_strdup(colon + 1)));
    }
}

/* Its secret is `secret`, whatever the text says. NULL if it is refused. */
static struct origin *read_source(const char *text, const char *secret)
{
    struct problem problem = {0};
    json_auto_t *document = json_parse_document(span_of_text(text), NULL, NULL, &problem);
    g_autoptr(origin_t) source = origin_new(NULL, &source_kind);
    /* Of two members that differ in letter case, the last counts. */
    json_object_del(document, "secret");
    json_object_set_new(document, "secret", json_string(secret));
    if (document && origin_merge(source, NULL, document, NOW_MS, &problem))
        return g_steal_pointer(&source);
    assert_refusal(&problem);
    return NULL;
}

static void check_labels(const struct source *source, struct webhook *webhook)
{
    g_autofree char *type = label_type(source, webhook);
    g_assert_null(type_check(type));
    g_assert_false(g_str_has_prefix(type, OWN_TYPE_PREFIX));
    g_autofree char *key = label_key(source, webhook);
    g_assert_true(!key || (strlen(key) <= KEY_MAX && g_utf8_validate(key, -1, NULL)));
    g_free(label_identity(source, webhook));
}

/* The input cannot know a random secret, so nothing in it may be believed. */
static void check_forgery(const char *fields, const char *secret, struct webhook webhook)
{
    g_autoptr(origin_t) origin = read_source(fields, secret);
    const struct source *source = (struct source *)origin;
    if (!source)
        return;
    struct problem problem = {0};
    const char *token = webhook_header(&webhook, source_scheme(source).signature_header);
    g_assert_false(source->provider == PROVIDER_TOKEN
                       ? verify_token(source, token, NOW_MS, &problem)
                       : verify_signature(source, &webhook, NOW_MS, &problem));
    g_assert_cmpint(problem.status, ==, 401);
    check_labels(source, &webhook);
    webhook_clear(&webhook);
}

static void check_own_signature(const struct subscription *signer, struct span body)
{
    g_autoptr(GString) text = g_string_new("webhook-id: 1\nwebhook-timestamp: 1893456000\n"
                                           "webhook-signature: ");
    signature_append(text, signer, "1", "1893456000", body, NOW_MS);
    struct span head = span_of_string(text);
    g_autoptr(GHashTable) headers = take_headers(&head);
    g_autoptr(origin_t) source =
        read_source("{\"name\": \"own\", \"provider\": \"standard\"}", signer->secret.text);
    for (size_t cut = 0; cut <= MIN(body.size, 1); cut++) {
        struct webhook webhook = {find_header, headers, .body = {body.data, body.size - cut}};
        struct problem problem;
        bool verified = verify_signature((struct source *)source, &webhook, NOW_MS, &problem);
        g_assert_cmpint(verified, ==, cut == 0);
        webhook_clear(&webhook);
    }
}

static void check_receipt(const char *text)
{
    static const uint8_t key[KEY_SIZE] = {1};
    struct receipt receipt = {0}, read = {0};
    g_assert_false(receipt_parse(text, key, &receipt));

    char made[RECEIPT_TEXT_SIZE];
    g_assert_true(receipt_parse(receipt_format(receipt, key, made), key, &read));
    g_assert_true(read.event == receipt.event && read.subscription == receipt.subscription &&
                  read.attempt == receipt.attempt);
    char *place = &made[strlen(text) % strlen(made)];
    bool same = *place == text[0];
    *place = text[0];
    g_assert_cmpint(receipt_parse(made, key, &read), ==, same);
}

void fuzz_signatures(struct span input)
{
    g_autofree char *first = take_text(&input);
    g_autoptr(GHashTable) headers = take_headers(&input);
    g_autoptr(subscription_t) signer = read_subscription(span_of_text("{}"));
    check_receipt(first);
    check_forgery(first, signer->secret.text,
                  (struct webhook){find_header, headers, .body = input});
    check_own_signature(signer, input);
}
