#include "delivery/origins/labels.h"

#include <string.h>

static int count_words(const char *type)
{
    int words = 1;
    for (; *type; type++)
        words += *type == '.';
    return words;
}

/* Dots and slashes part words, and each run of what a word cannot hold becomes one "_". */
static void append_words(GString *type, struct span text)
{
    int words = count_words(type->str);
    bool new_word = true, replacing = false;
    for (size_t i = 0; i < text.size; i++) {
        char next = text.data[i];
        bool plain = g_ascii_isalnum(next) || next == '_' || next == '-' || next == ':';
        if (next == '.' || next == '/') {
            new_word = true;
        } else if (plain || new_word || !replacing) {
            words += new_word;
            if (words > TYPE_WORDS_MAX || type->len + new_word >= TYPE_MAX)
                return;
            if (new_word)
                g_string_append_c(type, '.');
            g_string_append_c(type, plain ? next : '_');
            new_word = false;
        }
        replacing = !plain;
    }
}

char *label_type(const struct source *source, struct webhook *webhook)
{
    g_autoptr(GString) rest = webhook_follow(webhook, source_scheme(source).type_from);
    GString *type = g_string_new(source->type_prefix);
    if (rest)
        append_words(type, (struct span){rest->str, rest->len});
    if (type->len == strlen(source->type_prefix))
        append_words(type, span_of_text("received"));
    return g_string_free(type, FALSE);
}

static char *digest_of(struct span text)
{
    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)text.data, text.size);
}

char *label_key(const struct source *source, struct webhook *webhook)
{
    static const struct field fields[] = {{"key", FIELD_TEXT, 0, .max = KEY_MAX}, {0}};
    g_autoptr(GString) subject = webhook_follow(webhook, source_scheme(source).key_from);
    if (!subject)
        return NULL;

    /* Cutting it short, or dropping characters, could give two subjects one key. */
    char *key = NULL;
    struct problem problem;
    bool usable = strlen(subject->str) == subject->len &&
                  fields_set(fields, (void *)&key, "key", subject->str, &problem);
    return usable ? key : digest_of((struct span){subject->str, subject->len});
}

char *label_identity(const struct source *source, struct webhook *webhook)
{
    g_autoptr(GString) id = webhook_follow(webhook, source_scheme(source).id_from);
    if (!id)
        return NULL;
    /* Stored, so this must never change. A producer's key cannot hold a line break. */
    char text[ID_TEXT_SIZE];
    g_autofree char *digest = digest_of((struct span){id->str, id->len});
    return g_strconcat(id_format(ID_SOURCE, source->origin.id, text), "\n", digest, NULL);
}
