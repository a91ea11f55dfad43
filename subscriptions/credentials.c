#include "subscriptions/credentials.h"

#include "core/pem.h"
#include "subscriptions/headers.h"
#include "subscriptions/subscription.h"

#include <string.h>

#define AT(member) offsetof(struct subscription, member)

enum { PEM_MAX = 32 * KIB };

const char *const hmac_algorithm_names[] = {"sha256", "sha1", "sha512", NULL};
static const char *const encoding_names[] = {"hex", "upper_hex", "base64", NULL};
static const char *const authentication_names[] = {"basic", "post", NULL};

static const char *value_check(const char *text)
{
    return strstr(text, SIGNATURE_PLACEHOLDER)
               ? NULL
               : "must say where the signature goes, as in sha256=" SIGNATURE_PLACEHOLDER;
}

const struct field hmac_header_fields[] = {
    {"name", FIELD_TEXT, AT(hmac_header.name), .max = 128, .check = header_name_check,
     .about = "The header, such as X-Hub-Signature-256"},
    {"secret", FIELD_TEXT, AT(hmac_header.secret), .max = 1024, .flags = FIELD_SECRET,
     .about = "The text that the receiver has as its key"},
    {"algorithm", FIELD_CHOICE, AT(hmac_header.algorithm), "sha256",
     .choices = hmac_algorithm_names, .about = "The hash function"},
    {"encoding", FIELD_CHOICE, AT(hmac_header.encoding), "hex", .choices = encoding_names,
     .about = "How the signature is written"},
    {"value", FIELD_TEXT, AT(hmac_header.value), .max = 128, .check = value_check,
     .about = "The header's value around {{signature}}; by default the algorithm and = go first"},
    {0},
};

const struct field oauth_fields[] = {
    {"token_url", FIELD_CUSTOM, AT(oauth.token_url), .custom = &target_field,
     .about = "Where to ask for an access token"},
    {"client_id", FIELD_TEXT, AT(oauth.client_id), .max = 1024, .about = "The client's id"},
    {"client_secret", FIELD_TEXT, AT(oauth.client_secret), .max = 4096, .flags = FIELD_SECRET,
     .about = "The client's secret; it may be left out when tls has a certificate"},
    {"scope", FIELD_TEXT, AT(oauth.scope), .max = 2048,
     .about = "The scopes to ask for, with spaces between them"},
    {"audience", FIELD_TEXT, AT(oauth.audience), .max = 1024,
     .about = "Sent as the parameter audience"},
    {"resource", FIELD_TEXT, AT(oauth.resource), .max = 1024,
     .about = "Sent as the parameter resource"},
    {"authentication", FIELD_CHOICE, AT(oauth.authentication), "basic",
     .choices = authentication_names,
     .about = "Whether the id and secret go in a Basic header or in the posted form"},
    {0},
};

const struct field tls_fields[] = {
    {"certificate", FIELD_TEXT, AT(tls.certificate), .max = PEM_MAX, .flags = FIELD_LINES,
     .about = "A client certificate in PEM form, followed by any intermediates"},
    {"key", FIELD_TEXT, AT(tls.key), .max = PEM_MAX, .flags = FIELD_LINES | FIELD_SECRET,
     .about = "The certificate's private key in PEM form, with no passphrase"},
    {"ca", FIELD_TEXT, AT(tls.authorities), .max = PEM_MAX, .flags = FIELD_LINES,
     .about = "Authorities in PEM form, which alone are trusted for the url"},
    {0},
};

/* Passes if there is no complaint. */
static bool judge(const char *field, const char *complaint, struct problem *problem)
{
    return !complaint || problem_set(problem, 422, field, "%s %s.", field, complaint);
}

static bool require(const char *field, const void *value, struct problem *problem)
{
    return judge(field, value ? NULL : "is required", problem);
}

static bool check_hmac_header(const struct subscription *subscription, struct problem *problem)
{
    const struct hmac_header *header = &subscription->hmac_header;
    if (!require("hmac_header.name", header->name, problem) ||
        !require("hmac_header.secret", header->secret, problem))
        return false;
    static const char *const others[] = {"content-type", "content-encoding", "user-agent",
                                         "traceparent",  "tracestate",       NULL};
    g_autofree char *name = g_ascii_strdown(header->name, -1);
    bool authorized = subscription->target.authorization || subscription->oauth.client_id;
    bool taken = headers_find(subscription->headers, name) || g_strv_contains(others, name) ||
                 (authorized && strcmp(name, "authorization") == 0);
    return judge("hmac_header.name", taken ? "is a header that is sent already" : NULL, problem);
}

static bool check_oauth(const struct subscription *subscription, struct problem *problem)
{
    const struct oauth *oauth = &subscription->oauth;
    if (subscription->target.authorization || headers_find(subscription->headers, "authorization"))
        return judge("oauth",
                     "sets the Authorization header; leave that and credentials in url out",
                     problem);
    if (oauth->token_url.authorization)
        return judge("oauth.token_url",
                     "has credentials; give those as client_id and client_secret", problem);
    return require("oauth.token_url", oauth->token_url.url, problem) &&
           require("oauth.client_id", oauth->client_id, problem) &&
           (subscription->tls.certificate ||
            require("oauth.client_secret", oauth->client_secret, problem));
}

static bool is_https(const struct target *target)
{
    return target->url && g_str_has_prefix(target->url, "https:");
}

static bool check_tls(const struct subscription *subscription, struct problem *problem)
{
    const struct tls_identity *tls = &subscription->tls;
    if (!is_https(&subscription->target) && !is_https(&subscription->oauth.token_url))
        return judge("tls", "needs a url that starts with https://", problem);
    if (tls->authorities && !judge("tls.ca", pem_check_certificates(tls->authorities), problem))
        return false;
    return (!tls->certificate && !tls->key) ||
           (require("tls.certificate", tls->certificate, problem) &&
            judge("tls.certificate", pem_check_certificates(tls->certificate), problem) &&
            require("tls.key", tls->key, problem) &&
            judge("tls.key", pem_check_key(tls->key, tls->certificate), problem));
}

bool credentials_check(const struct subscription *subscription, struct problem *problem)
{
    bool hmac_header = fields_are_used(hmac_header_fields, subscription);
    bool oauth = fields_are_used(oauth_fields, subscription) || subscription->oauth.token_url.url;
    bool tls = fields_are_used(tls_fields, subscription);
    if (subscription_is_pull(subscription) && (hmac_header || oauth))
        return judge(oauth ? "oauth" : "hmac_header", "needs a url", problem);
    return (!hmac_header || check_hmac_header(subscription, problem)) &&
           (!oauth || check_oauth(subscription, problem)) &&
           (!tls || check_tls(subscription, problem));
}

bool credentials_give_client_secret(const json_t *document)
{
    const char *secret =
        json_string_value(json_object_get(json_object_get(document, "oauth"), "client_secret"));
    return secret && !strstr(secret, MASK);
}
