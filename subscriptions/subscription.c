#include "subscriptions/subscription.h"

#include "core/emit.h"
#include "core/id.h"
#include "core/metadata.h"
#include "store/document.h"
#include "subscriptions/channels.h"
#include "subscriptions/fallback.h"
#include "subscriptions/filter/filter.h"
#include "subscriptions/format.h"
#include "subscriptions/headers.h"
#include "subscriptions/template/template.h"

#include <string.h>

#define AT(member) offsetof(struct subscription, member)

enum { TYPES_MAX = 256 };

const char *const method_names[] = {"POST", "PUT", "PATCH", "DELETE", NULL};
const char *const subscription_state_names[] = {"active", "paused", "disabled", NULL};
static const char *const completion_names[] = {"sync", "async", NULL};
static const char *const format_names[] = {"raw",     "envelope",    "template", "slack",
                                           "changes", "cloudevents", NULL};
static const char *const mode_names[] = {"structured", "binary", NULL};
static const char *const signing_names[] = {SIGNING_NAMES, NULL};
static const char *const proof_names[] = {"none", "options", "echo", NULL};
static const char *const ordering_names[] = {"none", "key", "strict", NULL};

static void types_clear(void *slot)
{
    g_strfreev(g_steal_pointer((char ***)slot));
}

static bool types_parse(void *slot, const json_t *array, const char *name, struct problem *problem)
{
    size_t count = json_array_size(array);
    if (!json_is_array(array) || count > TYPES_MAX)
        return problem_set(problem, 422, name,
                           "%s must be an array of up to %d patterns, such as [\"invoice.*\"].",
                           name, TYPES_MAX);
    types_clear(slot);
    char **types = *(char ***)slot = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        const char *text = json_string_value(json_array_get(array, i));
        types[i] = g_strstrip(g_strdup(text ? text : ""));
        const char *complaint = pattern_check(types[i]);
        if (complaint)
            return problem_set(problem, 422, name, "%s[%zu] %s.", name, i, complaint);
    }
    return true;
}

static void types_emit(GString *out, const char *name, const void *slot,
                       enum audience audience G_GNUC_UNUSED)
{
    emit_texts(out, name, *(char **const *)slot);
}

static const struct field_custom types_field = {types_parse, types_emit, types_clear,
                                                .shape = "string[]"};

static const struct field retry_fields[] = {
    {"initial", FIELD_DURATION, AT(retry.initial_ms), "1s", .min = 1, .max = DAY_MS,
     .about = "The first step; each delay is between half and all of its step"},
    {"factor", FIELD_NUMBER, AT(retry.factor), "3", .min = 1, .max = 100,
     .about = "What each step is multiplied by"},
    {"max_delay", FIELD_DURATION, AT(retry.max_delay_ms), "1h", .min = 1, .max = 7 * DAY_MS,
     .about = "The longest step"},
    {"max_age", FIELD_DURATION, AT(retry.max_age_ms), "3d", .min = 1, .max = 90 * DAY_MS,
     .about = "How long to go on trying"},
    {"max_attempts", FIELD_INTEGER, AT(retry.max_attempts), .min = 1, .max = 100000,
     .about = "The most attempts to make"},
    {0},
};

const struct field subscription_fields[] = {
    {"id", FIELD_ID, AT(id), .flags = FIELD_KEPT, .prefix = ID_SUBSCRIPTION},
    {"tenant", FIELD_TEXT, AT(tenant), DEFAULT_TENANT, .max = TENANT_MAX,
     .check = tenant_or_all_check,
     .about = "Whose events it gets, or `*` for every tenant's; it cannot be changed"},
    {"name", FIELD_TEXT, AT(name), .max = 128, .about = "Unique within the tenant"},
    {"description", FIELD_TEXT, AT(description), .max = 1024, .about = "For people to read"},
    {"metadata", FIELD_CUSTOM, AT(metadata), .custom = &metadata_field,
     .about = "Strings for your own use"},
    {"url", FIELD_CUSTOM, AT(target), .custom = &target_field,
     .about = "Where to send; with none, consumers pull"},
    {"hide_url", FIELD_BOOL, AT(target.hidden), "false",
     .about = "Mask the url's path and query in answers"},
    {"types", FIELD_CUSTOM, AT(types), "[\"#\"]", .custom = &types_field,
     .about = "Patterns, in which `*` is one word and `#` any number"},
    {"channels", FIELD_CUSTOM, AT(channels), .custom = &labels_field,
     .about = "Only events that name one of these channels"},
    {"filter", FIELD_CUSTOM, AT(filter), .custom = &filter_field,
     .about = "Conditions on the payload, such as `{\"amount\": {\"$gte\": 100}}`"},
    {"format", FIELD_CHOICE, AT(format), "raw", .choices = format_names,
     .about = "What the body of a delivery is"},
    {"cloudevents_mode", FIELD_CHOICE, AT(cloudevents_mode), "structured", .choices = mode_names,
     .about = "With format cloudevents: whether the attributes go in the body or in headers"},
    {"template", FIELD_CUSTOM, AT(template), .custom = &template_field,
     .about = "JSON for format `template`, or text for `slack`, with `{{payload.a.b}}` in it"},
    {"batch", FIELD_CUSTOM, AT(batching), .custom = &batching_field,
     .about = "Send many events in one request"},
    {"secret", FIELD_CUSTOM, AT(secret), .flags = FIELD_HIDDEN, .custom = &secret_field,
     .about = "`whsec_` and base64, or `whsk_` for Ed25519; generated if left out"},
    {"retired_secrets", FIELD_CUSTOM, AT(retired_secrets), .flags = FIELD_HIDDEN | FIELD_KEPT,
     .custom = &retired_secrets_field},
    {"signing", FIELD_CHOICE, AT(signing), "hmac", .choices = signing_names,
     .about = "The kind of secret: hmac signs as v1, and ed25519 as v1a"},
    {"public_key", FIELD_CUSTOM, AT(secret), .flags = FIELD_KEPT, .custom = &public_key_field,
     .about = "With ed25519, the key that verifies signatures"},
    {"hmac_header", FIELD_OBJECT, 0, .flags = FIELD_OPTIONAL, .members = hmac_header_fields,
     .about =
         "One more header, with an HMAC of the body, for a receiver written for another sender"},
    {"oauth", FIELD_OBJECT, 0, .flags = FIELD_OPTIONAL, .members = oauth_fields,
     .about = "OAuth 2 client credentials, exchanged for a token that each request carries"},
    {"tls", FIELD_OBJECT, 0, .flags = FIELD_OPTIONAL, .members = tls_fields,
     .about = "A client certificate, a private authority or both"},
    {"proof", FIELD_CHOICE, AT(proof.method), "none", .choices = proof_names,
     .about = "How the url must show that it wants the traffic before any is sent"},
    {"proven_at", FIELD_TIME, AT(proof.proven_ms), .flags = FIELD_KEPT,
     .about = "When the url gave that proof"},
    {"proof_error", FIELD_TEXT, AT(proof.error), .max = 1024, .flags = FIELD_KEPT,
     .about = "Why the url is still unproven"},
    {"proven_origin", FIELD_TEXT, AT(proof.origin), .max = 1024, .flags = FIELD_KEPT | FIELD_HIDDEN,
     .about = "The name under which the gateway asked"},
    {"allowed_rate", FIELD_RATE, AT(proof.allowed_rate), .flags = FIELD_KEPT,
     .about = "The rate that the url allowed in its answer to OPTIONS"},
    {"method", FIELD_CHOICE, AT(method), "POST", .choices = method_names,
     .about = "The method of each request"},
    {"headers", FIELD_CUSTOM, AT(headers), .custom = &headers_field,
     .about = "Sent with each request; their values are masked in answers"},
    {"svix_headers", FIELD_BOOL, AT(svix_headers), "false",
     .about = "Also send the `webhook-*` headers as `svix-*`"},
    {"timeout", FIELD_DURATION, AT(timeout_ms), "15s", .min = 10, .max = 5 * MINUTE_MS,
     .about = "The deadline for a whole attempt"},
    {"retry", FIELD_OBJECT, 0, .members = retry_fields, .about = "When to try again"},
    {"completion", FIELD_CHOICE, AT(completion), "sync", .choices = completion_names,
     .about = "With `async`, the subscriber may answer 202 and report later"},
    {"completion_timeout", FIELD_DURATION, AT(completion_timeout_ms), "5m", .min = 10,
     .max = 30 * DAY_MS, .about = "How long to wait for that report"},
    {"max_concurrency", FIELD_INTEGER, AT(max_concurrency), "256", .min = 1, .max = 2048,
     .about = "The most requests in flight"},
    {"rate_limit", FIELD_RATE, AT(rate_limit), .about = "The most requests to send"},
    {"ordering", FIELD_CHOICE, AT(ordering), "none", .choices = ordering_names,
     .about = "One at a time for each key, or for all events"},
    {"collapse_window", FIELD_DURATION, AT(collapse_window_ms), .min = 100, .max = DAY_MS,
     .about = "Collapse a storm of events with one key within this time"},
    {"fallback", FIELD_CUSTOM, 0, .custom = &fallback_field,
     .about = "Pass on to another subscription what does not arrive"},
    {"delete_after_idle", FIELD_DURATION, AT(delete_after_idle_ms), .min = 100, .max = 365 * DAY_MS,
     .about = "Delete a pull subscription that nobody has pulled for this long"},
    {"state", FIELD_CHOICE, AT(state), "active", .choices = subscription_state_names,
     .about = "`paused` keeps the backlog; `disabled` fails new deliveries"},
    {"disabled_reason", FIELD_TEXT, AT(disabled_reason), .max = 256, .flags = FIELD_KEPT,
     .about = "Why the gateway disabled it"},
    {"failing_since", FIELD_TIME, AT(failing_since_ms), .flags = FIELD_KEPT,
     .about = "Since when its attempts have been failing"},
    {"resumed_at", FIELD_TIME, AT(resumed_ms), .flags = FIELD_KEPT | FIELD_HIDDEN},
    {"created_at", FIELD_TIME, AT(created_ms), .flags = FIELD_KEPT},
    {"updated_at", FIELD_TIME, AT(updated_ms), .flags = FIELD_KEPT},
    {0},
};

struct subscription *subscription_new(void)
{
    struct subscription *subscription = g_new0(struct subscription, 1);
    atomic_init(&subscription->references, 1);
    fields_init(subscription_fields, subscription);
    return subscription;
}

struct subscription *subscription_ref(struct subscription *subscription)
{
    atomic_fetch_add_explicit(&subscription->references, 1, memory_order_relaxed);
    return subscription;
}

void subscription_unref(struct subscription *subscription)
{
    if (!subscription || atomic_fetch_sub(&subscription->references, 1) > 1)
        return;
    fields_clear(subscription_fields, subscription);
    g_free(subscription);
}

bool subscription_is_pull(const struct subscription *subscription)
{
    return !subscription->target.url;
}

bool subscription_is_proven(const struct subscription *subscription)
{
    return subscription->proof.method == PROOF_NONE || subscription->proof.proven_ms;
}

bool subscription_filter_passes(const struct subscription *subscription, const struct event *event)
{
    g_auto(reading_t) reading = {.payload = event_payload(event)};
    return channels_admit(subscription->channels, event) &&
           filter_passes(subscription->filter, &reading);
}

/* Other names are checked each time they are resolved. This only gives an earlier answer. */
static bool check_reachable(const struct target *target, const char *name, const GArray *allowed,
                            struct problem *problem)
{
    struct address address = target->address;
    if (!target->literal) {
        struct address ipv6;
        if (g_strcmp0(target->host, "localhost") != 0 ||
            (address_parse("::1", &ipv6) && network_allows(allowed, &ipv6)))
            return true;
        address_parse("127.0.0.1", &address);
    }
    char refusal[REFUSAL_TEXT_SIZE];
    return network_allows(allowed, &address) ||
           problem_set(problem, 422, name, "%s is refused: %s.", name,
                       network_refusal(&address, refusal));
}

static bool check_combination(const struct subscription *subscription, struct problem *problem)
{
    if (subscription->target.authorization && headers_find(subscription->headers, "authorization"))
        return problem_set(problem, 422, "headers",
                           "Give either credentials in url or an Authorization header, not both.");
    if (subscription->svix_headers && (headers_find(subscription->headers, "svix-id") ||
                                       headers_find(subscription->headers, "svix-timestamp") ||
                                       headers_find(subscription->headers, "svix-signature")))
        return problem_set(problem, 422, "headers",
                           "svix-id, svix-timestamp and svix-signature are set by Postern.");
    if (subscription->delete_after_idle_ms && !subscription_is_pull(subscription))
        return problem_set(problem, 422, "delete_after_idle",
                           "delete_after_idle is only for a subscription with no url.");
    if (subscription->proof.method != PROOF_NONE && subscription_is_pull(subscription))
        return problem_set(problem, 422, "proof", "proof needs a url.");
    return format_check(subscription, problem) && batching_check(subscription, problem) &&
           credentials_check(subscription, problem);
}

/* A Slack webhook's URL is its only credential, and it takes about one message a second. */
static void apply_slack_defaults(struct subscription *subscription)
{
    if (subscription->format != FORMAT_SLACK || subscription_is_pull(subscription))
        return;
    subscription->target.hidden = true;
    if (!subscription->rate_limit.count)
        subscription->rate_limit = (struct rate){1, SECOND_MS};
}

/* A secret that cannot be read must not be had by pointing it at a server of one's own. */
static bool check_token_url(const struct oauth *oauth, const char *before, const json_t *document,
                            const GArray *allowed, struct problem *problem)
{
    if (!oauth->token_url.url || g_strcmp0(before, oauth->token_url.url) == 0)
        return true;
    if (before && oauth->client_secret && !credentials_give_client_secret(document))
        return problem_set(problem, 422, "oauth.client_secret",
                           "With a new oauth.token_url, give oauth.client_secret again.");
    return check_reachable(&oauth->token_url, "oauth.token_url", allowed, problem);
}

/* Unless signing is given, it follows from the secret. */
static bool settle_secret(struct subscription *subscription, const json_t *document,
                          struct problem *problem)
{
    if (!subscription->secret.key)
        secret_generate(&subscription->secret, subscription->signing);
    if (json_is_string(json_object_get(document, "signing")))
        return secret_suits(&subscription->secret, subscription->signing, problem);
    subscription->signing = secret_signing(&subscription->secret);
    return true;
}

static void forget_proof(struct subscription *subscription)
{
    struct proof *proof = &subscription->proof;
    if (proof->error)
        subscription->failing_since_ms = 0;
    g_free(proof->error);
    g_free(proof->origin);
    *proof = (struct proof){.method = proof->method};
}

bool subscription_merge(struct subscription *subscription, const json_t *document,
                        const GArray *allowed_networks, int64_t now_ms, struct problem *problem)
{
    g_autofree char *tenant = g_strdup(subscription->tenant);
    g_autofree char *url = g_strdup(subscription->target.written);
    g_autofree char *token_url = g_strdup(subscription->oauth.token_url.url);
    enum subscription_state state = subscription->state;
    enum proof_method proof = subscription->proof.method;
    bool hidden = url && subscription->target.hidden;
    if (!fields_merge(subscription_fields, subscription, document, FOR_USER, problem))
        return false;
    apply_slack_defaults(subscription);
    /* CloudEvents has one encoding for a batch. */
    if (subscription->batching && subscription->format == FORMAT_CLOUDEVENTS)
        subscription->batching->encoding = BATCH_ARRAY;

    bool moved = g_strcmp0(url, subscription->target.written) != 0;
    if (subscription->id && strcmp(tenant, subscription->tenant) != 0)
        return problem_set(problem, 422, "tenant",
                           "tenant cannot be changed; make a new subscription.");
    if (subscription->id && !subscription->secret.key)
        return problem_set(problem, 422, "secret", "secret cannot be removed; rotate it instead.");
    if (hidden && !moved && !subscription->target.hidden)
        return problem_set(problem, 422, "hide_url",
                           "A hidden url is never shown; turn hide_url off along with a new url.");
    if (!check_combination(subscription, problem) ||
        (moved && !check_reachable(&subscription->target, "url", allowed_networks, problem)) ||
        !check_token_url(&subscription->oauth, token_url, document, allowed_networks, problem) ||
        !settle_secret(subscription, document, problem))
        return false;

    if (moved || proof != subscription->proof.method)
        forget_proof(subscription);
    if (state != subscription->state) {
        subscription->resumed_ms = now_ms;
        g_clear_pointer(&subscription->disabled_reason, g_free);
    }
    if (moved || state != subscription->state)
        subscription->failing_since_ms = 0;
    subscription->updated_ms = now_ms;
    return true;
}

void subscription_emit(const struct subscription *subscription, GString *out)
{
    fields_emit(subscription_fields, subscription, FOR_USER, out);
}

struct subscription *subscription_decode(struct span document)
{
    g_autoptr(subscription_t) subscription = subscription_new();
    return document_decode(subscription_fields, subscription, document)
               ? g_steal_pointer(&subscription)
               : NULL;
}

struct subscription *subscription_load(struct store *store, int64_t id)
{
    g_autoptr(GBytes) document = store_get_resource(store, RESOURCE_SUBSCRIPTION, id);
    return document ? subscription_decode(span_of_bytes(document)) : NULL;
}

bool subscription_save(struct store *store, const struct subscription *subscription,
                       struct problem *problem)
{
    struct resource resource = {RESOURCE_SUBSCRIPTION, subscription->id, subscription->tenant,
                                .name = subscription->name};
    int64_t holder = store_find_resource(store, resource.kind, resource.tenant, resource.name);
    char text[ID_TEXT_SIZE];
    if (holder && holder != subscription->id)
        return problem_set(problem, 409, "name", "%s has this name already; choose another.",
                           id_format(ID_SUBSCRIPTION, holder, text));
    document_save(store, resource, subscription_fields, subscription);
    return true;
}
