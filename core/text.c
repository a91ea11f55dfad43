#include "core/text.h"

#include <string.h>

enum { JOINER = 0x200d, BLOCK_BYTES = 128 };

/* The compiler turns this into a few vector instructions. */
static bool is_ascii_block(const char *block)
{
    guchar outside = 0;
    for (int i = 0; i < BLOCK_BYTES; i++)
        outside |= (guchar)block[i] | (guchar)(block[i] - 1);
    return outside < 0x80;
}

/* GLib 2.74 reads a byte at a time, so it is given only the blocks that need it. */
bool text_is_valid(struct span text)
{
    const char *at = text.data, *end = text.size ? at + text.size : at;
    while (at < end) {
        size_t size = MIN((size_t)(end - at), BLOCK_BYTES);
        const char *next = at + size;
        /* A character that the block's end cuts in two starts the next block. */
        if ((size < BLOCK_BYTES || !is_ascii_block(at)) && !g_utf8_validate_len(at, size, &next) &&
            next == at)
            return false;
        at = next;
    }
    return true;
}

size_t character_units(gunichar character)
{
    return character > 0xffff ? 2 : 1;
}

size_t text_width(struct span text, character_width *width)
{
    size_t total = 0;
    for (const char *at = text.data; at < text.data + text.size; at = g_utf8_next_char(at))
        total += width(g_utf8_get_char(at));
    return total;
}

static bool is_flag_letter(gunichar character)
{
    return character >= 0x1f1e6 && character <= 0x1f1ff;
}

static bool modifies_previous(gunichar character)
{
    bool skin_tone = character >= 0x1f3fb && character <= 0x1f3ff;
    bool tag = character >= 0xe0020 && character <= 0xe007f;
    return character == JOINER || skin_tone || tag || g_unichar_ismark(character);
}

void text_shorten(GString *text, size_t start, size_t limit, character_width *width)
{
    size_t used = 0, cut = start, flag_letters = 0;
    gunichar previous = 0;
    for (const char *at = text->str + start; at < text->str + text->len;
         at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        flag_letters = is_flag_letter(character) ? flag_letters + 1 : 0;
        bool attached = previous == JOINER || modifies_previous(character) ||
                        (flag_letters && flag_letters % 2 == 0);
        if (!attached && used < limit)
            cut = (size_t)(at - text->str);
        used += width(character);
        if (used > limit) {
            g_string_append(g_string_truncate(text, cut), "…");
            return;
        }
        previous = character;
    }
}

bool text_is(struct span text, const char *other)
{
    return text_compare(text, span_of_text(other)) == 0;
}

int text_compare(struct span a, struct span b)
{
    int order = a.size && b.size ? memcmp(a.data, b.data, MIN(a.size, b.size)) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}
