#include "delivery/origins/source.h"

#include "core/emit.h"
#include "delivery/origins/webhook.h"

#include <string.h>

#define AT(member) offsetof(struct source, member)
#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-"

enum { NAME_BYTES = 64, SECRET_BYTES = 1024, RECIPE_BYTES = 512, TOKEN_BYTES_MIN = 16 };

static const char *word_check(const char *text)
{
    return text[strspn(text, WORD_CHARACTERS)] ? "may have only letters, digits, _ and -" : NULL;
}

static const char *id_recipe_check(const char *text)
{
    g_auto(GStrv) alternatives = g_strsplit(text, "|", 0);
    const char *complaint = recipe_check(text);
    for (char **alternative = alternatives; *alternative && !complaint; alternative++)
        if (!strstr(*alternative, "{{"))
            complaint = "needs a placeholder, such as {{payload.id}}; fixed text would make every "
                        "webhook a repeat of the first";
    return complaint;
}

/* The URL follows from --public-url, so it is shown but not stored. */
static void url_emit(GString *out, const char *name, const void *slot, enum audience audience)
{
    const struct origin *origin = slot;
    if (audience == FOR_STORE)
        return;
    g_autofree char *url =
        g_strconcat(origin->engine->options.public_url, SOURCE_PATH, origin->name, NULL);
    emit_text(out, name, url);
}

static void url_clear(void *slot G_GNUC_UNUSED)
{
}

static const struct field_custom url_field = {
    .emit = url_emit, .clear = url_clear, .shape = "string"};

const struct field source_fields[] = {
    ORIGIN_HEAD_FIELDS(ID_SOURCE),
    {"name", FIELD_TEXT, AT(origin.name), .max = NAME_BYTES, .flags = FIELD_REQUIRED,
     .check = word_check, .about = "the last part of its URL, as in /in/github"},
    {"url", FIELD_CUSTOM, AT(origin), .flags = FIELD_KEPT, .custom = &url_field,
     .about = "where the provider should send"},
    {"provider", FIELD_CHOICE, AT(provider), .flags = FIELD_REQUIRED, .choices = provider_names,
     .about = "one of github, stripe, slack, shopify, standard, hmac and token"},
    {"secret", FIELD_TEXT, AT(secret), .max = SECRET_BYTES, .flags = FIELD_REQUIRED | FIELD_HIDDEN,
     .about = "the signing secret or token that the provider has"},
    {"overlap", FIELD_DURATION, AT(overlap_ms), .max = 90 * DAY_MS, .flags = FIELD_HIDDEN,
     .about = "with a new secret, how long the old one is still accepted"},
    {"previous_secret", FIELD_TEXT, AT(previous_secret), .max = SECRET_BYTES,
     .flags = FIELD_KEPT | FIELD_HIDDEN},
    {"previous_secret_until", FIELD_TIME, AT(previous_until_ms), .flags = FIELD_KEPT,
     .about = "until when the secret before this one is accepted"},
    {"tolerance", FIELD_DURATION, AT(tolerance_ms), "5m", .min = SECOND_MS, .max = DAY_MS,
     .about = "how far a signed timestamp may be from now"},
    {"type_prefix", FIELD_TEXT, AT(type_prefix), .max = NAME_BYTES, .check = type_check,
     .about = "how its events' types start"},
    {"id_from", FIELD_TEXT, AT(own.id_from), .max = RECIPE_BYTES, .check = id_recipe_check,
     .about = "what tells a redelivery"},
    {"type_from", FIELD_TEXT, AT(own.type_from), .max = RECIPE_BYTES, .check = recipe_check,
     .about = "the rest of the type"},
    {"key_from", FIELD_TEXT, AT(own.key_from), .max = RECIPE_BYTES, .check = recipe_check,
     .about = "what an event is about"},
    {"signature_header", FIELD_TEXT, AT(own.signature_header), .max = NAME_BYTES,
     .check = word_check, .about = "the header with the signature or token"},
    {"signature_prefix", FIELD_TEXT, AT(own.signature_prefix), .max = NAME_BYTES,
     .about = "what comes before a signature, such as v1="},
    {"algorithm", FIELD_CHOICE, AT(own.algorithm), .choices = algorithm_names,
     .about = "the hash of the HMAC"},
    {"timestamp_header", FIELD_TEXT, AT(own.timestamp_header), .max = NAME_BYTES,
     .check = word_check, .about = "the header with the time of signing"},
    {"timestamp_prefix", FIELD_TEXT, AT(own.timestamp_prefix), .max = NAME_BYTES,
     .about = "what comes before that time, such as t="},
    {"signed_content", FIELD_TEXT, AT(own.signed_content), .max = RECIPE_BYTES,
     .check = signed_recipe_check, .about = "the bytes that the signature covers"},
    ORIGIN_TAIL_FIELDS,
    {0},
};

static char *either(char *preferred, char *other)
{
    return preferred ? preferred : other;
}

struct scheme source_scheme(const struct source *source)
{
    const struct scheme *own = &source->own, *usual = &providers[source->provider].scheme;
    struct scheme scheme = {
        own->algorithm ? own->algorithm : ALGORITHM_SHA256,
        either(own->signature_header, usual->signature_header),
        either(own->signature_prefix, usual->signature_prefix),
        either(own->timestamp_header, usual->timestamp_header),
        either(own->timestamp_prefix, usual->timestamp_prefix),
        either(own->signed_content, usual->signed_content),
        either(own->id_from, usual->id_from),
        either(own->type_from, usual->type_from),
        either(own->key_from, usual->key_from),
    };
    if (scheme.timestamp_prefix && !scheme.timestamp_header)
        scheme.timestamp_header = scheme.signature_header;
    if (!scheme.signed_content)
        scheme.signed_content = scheme.timestamp_header ? "{{timestamp}}.{{body}}" : "{{body}}";
    return scheme;
}

GBytes *source_key(const struct source *source, const char *secret)
{
    if (!providers[source->provider].base64_secret)
        return g_bytes_new(secret, strlen(secret));
    return base64_decode(g_str_has_prefix(secret, "whsec_") ? secret + strlen("whsec_") : secret);
}

/* The first field that is set, of those that say how an HMAC is made; or NULL. */
static const char *hmac_field(const struct scheme *own)
{
    return own->signature_prefix   ? "signature_prefix"
           : own->algorithm        ? "algorithm"
           : own->timestamp_header ? "timestamp_header"
           : own->timestamp_prefix ? "timestamp_prefix"
           : own->signed_content   ? "signed_content"
                                   : NULL;
}

static bool check_scheme(const struct source *source, struct problem *problem)
{
    const char *field = hmac_field(&source->own);
    if (!field && source->own.signature_header && source->provider != PROVIDER_TOKEN)
        field = "signature_header";
    if (field && source->provider != PROVIDER_HMAC)
        return problem_set(problem, 422, field,
                           "%s does not apply to the provider %s; leave it out, or choose hmac.",
                           field, provider_names[source->provider]);

    struct scheme scheme = source_scheme(source);
    bool signs_time = g_regex_match_simple("{{ *timestamp *}}", scheme.signed_content, 0, 0);
    return signs_time == (scheme.timestamp_header != NULL) ||
           problem_set(problem, 422, "signed_content",
                       signs_time ? "{{timestamp}} needs a timestamp_header or timestamp_prefix."
                                  : "signed_content must hold {{timestamp}}: a time that is not "
                                    "signed proves nothing.");
}

static bool check_secret(const struct source *source, struct problem *problem)
{
    g_autoptr(GBytes) key = source_key(source, source->secret);
    if (span_of_bytes(key).size == 0)
        return problem_set(problem, 422, "secret", "secret must be whsec_ and then base64.");
    return source->provider != PROVIDER_TOKEN || strlen(source->secret) >= TOKEN_BYTES_MIN ||
           problem_set(problem, 422, "secret", "secret must have at least %d characters.",
                       TOKEN_BYTES_MIN);
}

static bool settle_type_prefix(struct source *source, struct problem *problem)
{
    if (!source->type_prefix)
        source->type_prefix =
            g_strdup(providers[source->provider].generic ? source->origin.name
                                                         : provider_names[source->provider]);
    g_autofree char *start = g_strconcat(source->type_prefix, ".", NULL);
    return !g_str_has_prefix(start, OWN_TYPE_PREFIX) ||
           problem_set(problem, 422, "type_prefix",
                       "Types that start with \"" OWN_TYPE_PREFIX "\" are kept for the gateway's "
                       "own notices; give another type_prefix.");
}

static void settle_rotation(struct source *source, const struct source *before, int64_t now_ms)
{
    if (strcmp(source->secret, before->secret) != 0) {
        g_free(source->previous_secret);
        source->previous_secret = g_strdup(before->secret);
        source->previous_until_ms = now_ms + source->overlap_ms;
    } else if (source->overlap_ms && source->previous_until_ms > now_ms) {
        source->previous_until_ms = now_ms + source->overlap_ms;
    }
    if (source->previous_until_ms <= now_ms) {
        g_clear_pointer(&source->previous_secret, g_free);
        source->previous_until_ms = 0;
    }
}

static bool settle(struct origin *origin, const struct origin *earlier, int64_t now_ms,
                   struct problem *problem)
{
    struct source *source = (struct source *)origin;
    const struct source *before = (const struct source *)earlier;
    if (before && before->provider != source->provider)
        return problem_set(problem, 422, "provider",
                           "provider cannot be changed; make a new source.");
    if (before)
        settle_rotation(source, before, now_ms);
    source->overlap_ms = 0;
    return check_scheme(source, problem) && check_secret(source, problem) &&
           settle_type_prefix(source, problem);
}

static void start(struct origin *origin)
{
    g_hash_table_replace(origin->engine->sources, origin->name, origin);
}

static void stop(struct origin *origin)
{
    g_hash_table_remove(origin->engine->sources, origin->name);
}

const struct source *source_named(const struct engine *engine, const char *name)
{
    return g_hash_table_lookup(engine->sources, name);
}

const struct origin_kind source_kind = {
    .noun = "source",
    .prefix = ID_SOURCE,
    .resource = RESOURCE_SOURCE,
    .size = sizeof(struct source),
    .fields = source_fields,
    .global_names = true,
    .settle = settle,
    .start = start,
    .stop = stop,
};
