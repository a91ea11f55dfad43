#include "subscriptions/secrets.h"

#include "core/crypto.h"
#include "core/emit.h"

#include <string.h>

#define PREFIX "whsec_"
#define PRIVATE_PREFIX "whsk_"
#define PUBLIC_PREFIX "whpk_"

enum { KEY_BYTES_MIN = 16, KEY_BYTES_MAX = 128 };

static void secret_clear(void *slot)
{
    struct secret *secret = slot;
    g_free(secret->text);
    g_clear_pointer(&secret->key, g_bytes_unref);
    g_clear_pointer(&secret->pair, ed25519_free);
    g_free(secret->public_key);
    *secret = (struct secret){0};
}

/* Always in the one spelling that every verifier reads. */
static char *spell(const char *prefix, struct span bytes)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)bytes.data, bytes.size);
    return g_strconcat(prefix, encoded, NULL);
}

static void set_symmetric(struct secret *secret, struct span key)
{
    secret_clear(secret);
    secret->text = spell(PREFIX, key);
    secret->key = g_bytes_new(key.data, key.size);
}

/* As libsodium has it, a private key is its seed and then its public key. */
static void set_asymmetric(struct secret *secret, const void *seed)
{
    uint8_t both[2 * ED25519_KEY_SIZE];
    secret_clear(secret);
    secret->pair = ed25519_new(seed, mempcpy(both, seed, ED25519_KEY_SIZE));
    secret->key = g_bytes_new(both, sizeof both);
    struct span key = span_of_bytes(secret->key);
    secret->text = spell(PRIVATE_PREFIX, key);
    secret->public_key =
        spell(PUBLIC_PREFIX, (struct span){key.data + ED25519_KEY_SIZE, ED25519_KEY_SIZE});
}

void secret_generate(struct secret *secret, enum signing signing)
{
    char key[KEY_SIZE];
    random_bytes(key, sizeof key);
    if (signing == SIGNING_ED25519)
        set_asymmetric(secret, key);
    else
        set_symmetric(secret, (struct span){key, sizeof key});
}

enum signing secret_signing(const struct secret *secret)
{
    return secret->pair ? SIGNING_ED25519 : SIGNING_HMAC;
}

bool secret_suits(const struct secret *secret, enum signing signing, struct problem *problem)
{
    return secret_signing(secret) == signing ||
           problem_set(problem, 422, "signing",
                       "signing does not suit the secret, which starts with " PREFIX " for hmac "
                       "and " PRIVATE_PREFIX " for ed25519. To change it, rotate the secret.");
}

static bool parse_asymmetric(struct secret *secret, const char *encoded, const char *name,
                             struct problem *problem)
{
    g_autoptr(GBytes) key = base64_decode(encoded);
    struct span given = span_of_bytes(key);
    if (given.size >= ED25519_KEY_SIZE)
        set_asymmetric(secret, given.data);
    return given.size == ED25519_KEY_SIZE ||
           (given.size > ED25519_KEY_SIZE && secrets_equal(given, span_of_bytes(secret->key))) ||
           problem_set(problem, 422, name,
                       "After " PRIVATE_PREFIX ", %s must be an Ed25519 key in base64: its seed of "
                       "32 bytes, alone or followed by its public key.",
                       name);
}

static bool secret_parse(void *slot, const json_t *value, const char *name, struct problem *problem)
{
    g_autofree char *text = g_strdup(json_is_string(value) ? json_string_value(value) : "");
    if (g_str_has_prefix(g_strstrip(text), PRIVATE_PREFIX))
        return parse_asymmetric(slot, text + strlen(PRIVATE_PREFIX), name, problem);
    g_autoptr(GBytes) key =
        g_str_has_prefix(text, PREFIX) ? base64_decode(text + strlen(PREFIX)) : NULL;
    size_t size = span_of_bytes(key).size;
    if (size < KEY_BYTES_MIN || size > KEY_BYTES_MAX)
        return problem_set(problem, 422, name,
                           "%s must be " PREFIX " and then %d to %d bytes in base64, or an Ed25519 "
                           "key that starts with " PRIVATE_PREFIX ". Leave it out to have one "
                           "generated.",
                           name, KEY_BYTES_MIN, KEY_BYTES_MAX);
    set_symmetric(slot, span_of_bytes(key));
    return true;
}

static void secret_emit(GString *out, const char *name, const void *slot,
                        enum audience audience G_GNUC_UNUSED)
{
    emit_text(out, name, ((const struct secret *)slot)->text);
}

const struct field_custom secret_field = {secret_parse, secret_emit, secret_clear,
                                          .shape = "string"};

static void public_key_emit(GString *out, const char *name, const void *slot,
                            enum audience audience)
{
    if (audience == FOR_USER)
        emit_text(out, name, ((const struct secret *)slot)->public_key);
}

static void leave_alone(void *slot G_GNUC_UNUSED)
{
}

const struct field_custom public_key_field = {
    .emit = public_key_emit, .clear = leave_alone, .shape = "string?"};

static const struct field retired_fields[] = {
    {"secret", FIELD_CUSTOM, 0, .custom = &secret_field},
    {"until", FIELD_TIME, offsetof(struct secret, until_ms), .about = "when it stops signing"},
    {0},
};

static struct secret *retired_add(GArray **retired)
{
    if (!*retired) {
        *retired = g_array_new(FALSE, TRUE, sizeof(struct secret));
        g_array_set_clear_func(*retired, secret_clear);
    }
    g_array_set_size(*retired, (*retired)->len + 1);
    return &g_array_index(*retired, struct secret, (*retired)->len - 1);
}

bool secret_retire(struct secret *current, GArray **retired, int64_t now_ms, int64_t until_ms,
                   struct problem *problem)
{
    struct secret *last = retired_add(retired);
    *last = *current;
    last->until_ms = until_ms;
    *current = (struct secret){0};

    for (guint i = (*retired)->len; i-- > 0;) {
        struct secret *secret = &g_array_index(*retired, struct secret, i);
        secret->until_ms = MIN(secret->until_ms, until_ms);
        if (secret->until_ms <= now_ms)
            g_array_remove_index(*retired, i);
    }
    return (*retired)->len <= RETIRED_MAX ||
           problem_set(problem, 409, "overlap",
                       "%d earlier secrets still overlap. Wait for one to end, or end them all "
                       "with an overlap of 0s.",
                       RETIRED_MAX);
}

static bool retired_parse(void *slot, const json_t *array, const char *name G_GNUC_UNUSED,
                          struct problem *problem)
{
    size_t index;
    json_t *item;
    json_array_foreach(array, index, item) {
        if (!fields_merge(retired_fields, retired_add(slot), item, FOR_STORE, problem))
            return false;
    }
    return true;
}

static void retired_emit(GString *out, const char *name, const void *slot, enum audience audience)
{
    const GArray *retired = *(GArray *const *)slot;
    emit_open(out, name, '[');
    for (guint i = 0; retired && i < retired->len; i++) {
        emit_open(out, NULL, '{');
        fields_emit(retired_fields, &g_array_index(retired, struct secret, i), audience, out);
        emit_close(out, '}');
    }
    emit_close(out, ']');
}

static void retired_clear(void *slot)
{
    g_clear_pointer((GArray **)slot, g_array_unref);
}

const struct field_custom retired_secrets_field = {retired_parse, retired_emit, retired_clear,
                                                   .shape = "any"};
