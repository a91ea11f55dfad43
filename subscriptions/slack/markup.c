#include "subscriptions/slack/markup.h"

#include <string.h>

static const char *entity_of(gunichar character)
{
    switch (character) {
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    default:
        return NULL;
    }
}

size_t markup_width(gunichar character)
{
    const char *entity = entity_of(character);
    return entity ? strlen(entity) : character_units(character);
}

/* Where the author wrote <{{url}}|…>, data such as "!channel" would make a mention of the link. */
static void defuse_link(const GString *markup, GString *data)
{
    size_t end = markup->len;
    while (end > 0 && g_ascii_isspace(markup->str[end - 1]))
        end--;
    char *first = data->str + strspn(data->str, " \t\r\n");
    if (end > 0 && markup->str[end - 1] == '<' && *first && strchr("!@#", *first))
        *first = '?';
}

void markup_append(GString *markup, GString *data, size_t limit)
{
    text_shorten(data, 0, limit, markup_width);
    defuse_link(markup, data);
    for (size_t i = 0; i < data->len; i++) {
        const char *entity = entity_of((guchar)data->str[i]);
        if (entity)
            g_string_append(markup, entity);
        else
            g_string_append_c(markup, data->str[i]);
    }
}
