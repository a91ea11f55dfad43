#include "subscriptions/secrets.h"

#include "core/crypto.h"
#include "core/emit.h"

#include <string.h>

#define PREFIX "whsec_"

enum { KEY_BYTES_MIN = 16, KEY_BYTES_MAX = 128 };

static void secret_clear(void *slot)
{
    struct secret *secret = slot;
    g_free(secret->text);
    g_clear_pointer(&secret->key, g_bytes_unref);
    *secret = (struct secret){0};
}

/* Takes the key. The text is always in the one spelling that every verifier reads. */
static void secret_set(struct secret *secret, GBytes *key)
{
    struct span bytes = span_of_bytes(key);
    g_autofree char *encoded = g_base64_encode((const guchar *)bytes.data, bytes.size);
    secret_clear(secret);
    secret->text = g_strconcat(PREFIX, encoded, NULL);
    secret->key = key;
}

void secret_generate(struct secret *secret)
{
    uint8_t key[KEY_SIZE];
    random_bytes(key, sizeof key);
    secret_set(secret, g_bytes_new(key, sizeof key));
}

static bool secret_parse(void *slot, const json_t *value, const char *name, struct problem *problem)
{
    g_autofree char *text = g_strdup(json_is_string(value) ? json_string_value(value) : "");
    g_autoptr(GBytes) key =
        g_str_has_prefix(g_strstrip(text), PREFIX) ? base64_decode(text + strlen(PREFIX)) : NULL;
    size_t size = span_of_bytes(key).size;
    if (size < KEY_BYTES_MIN || size > KEY_BYTES_MAX)
        return problem_set(problem, 422, name,
                           "%s must be " PREFIX " and then %d to %d bytes in base64. Leave it out "
                           "to have one generated.",
                           name, KEY_BYTES_MIN, KEY_BYTES_MAX);
    secret_set(slot, g_steal_pointer(&key));
    return true;
}

static void secret_emit(GString *out, const char *name, const void *slot,
                        enum audience audience G_GNUC_UNUSED)
{
    emit_text(out, name, ((const struct secret *)slot)->text);
}

const struct field_custom secret_field = {secret_parse, secret_emit, secret_clear};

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

const struct field_custom retired_secrets_field = {retired_parse, retired_emit, retired_clear};
