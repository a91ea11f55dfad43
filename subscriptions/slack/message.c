/* Writing a message that Slack will take, whatever the data. */
#include "core/emit.h"
#include "core/json.h"
#include "subscriptions/slack/digest.h"
#include "subscriptions/slack/limits.h"
#include "subscriptions/slack/markup.h"
#include "subscriptions/slack/slack.h"

#include <string.h>

/* Slack refuses a text that is empty. */
#define NOTHING "-"

struct filling {
    GString *text;
    size_t width;
};

static void filling_clear(gpointer filling)
{
    g_string_free(((struct filling *)filling)->text, TRUE);
}

/* The greatest width such that the fillings, with none wider, fit in `room`. */
static size_t fair_share(const GArray *fillings, size_t room)
{
    size_t low = 1, high = room;
    while (low < high) {
        size_t share = (low + high + 1) / 2, total = 0;
        for (guint i = 0; i < fillings->len; i++)
            total += MIN(g_array_index(fillings, struct filling, i).width, share);
        if (total <= room)
            low = share;
        else
            high = share - 1;
    }
    return low;
}

/* Only data is shortened, the longest first, so that the author's links and last words survive. */
static bool fill_in(const struct shape *string, struct slack_rule rule, struct scope *scope,
                    GString *text)
{
    character_width *width = rule.markup ? markup_width : character_units;
    g_autoptr(GArray) fillings = g_array_new(FALSE, FALSE, sizeof(struct filling));
    g_array_set_clear_func(fillings, filling_clear);
    for (size_t i = 0; i + 1 < string->count; i++) {
        g_autoptr(GString) data = g_string_new(NULL);
        if (!placeholder_write_text(string->pieces[i].placeholder, scope, data))
            return false;
        text_shorten(data, 0, rule.length_max, width);
        struct filling filling = {g_string_new_len(data->str, (gssize)data->len),
                                  text_width((struct span){data->str, data->len}, width)};
        g_array_append_val(fillings, filling);
    }

    size_t share = fair_share(fillings, rule.length_max - slack_own_width(string));
    for (size_t i = 0; i < string->count; i++) {
        g_string_append_len(text, string->pieces[i].text.data, (gssize)string->pieces[i].text.size);
        GString *data = i < fillings->len ? g_array_index(fillings, struct filling, i).text : NULL;
        if (data && rule.markup) {
            markup_append(text, data, share);
        } else if (data) {
            text_shorten(data, 0, share, width);
            g_string_append_len(text, data->str, (gssize)data->len);
        }
    }
    return true;
}

static void add_note(GString *text, const char *note)
{
    if (*note)
        g_string_append_printf(text, "%s%s", text->len ? "\n" : "", note);
}

static bool write_string(const struct shape *string, struct scope *scope, GString *out)
{
    struct slack_rule rule = slack_rule_of(string);
    const char *note = rule.length_max == SLACK_TEXT_MAX ? scope->note : "";
    size_t note_width = *note ? strlen(note) + 1 : 0;
    if (slack_own_width(string) + string->count + note_width > rule.length_max)
        note = "";
    else
        rule.length_max -= note_width;

    g_autoptr(GString) text = g_string_new(NULL);
    if (!fill_in(string, rule, scope, text))
        return false;
    add_note(text, note);
    if (text->len == 0 && string->count > 1)
        g_string_append(text, NOTHING);
    json_append_string(out, (struct span){text->str, text->len});
    return true;
}

static bool is_block_list(const struct shape *shape)
{
    return shape->kind == KIND_ARRAY &&
           (!shape->parent || (!shape->parent->parent && text_is(shape->name, "blocks")));
}

static void write_note_block(GString *out, const char *note)
{
    emit_open(out, NULL, '{');
    emit_text(out, "type", "context");
    emit_open(out, "elements", '[');
    emit_open(out, NULL, '{');
    emit_text(out, "type", "mrkdwn");
    emit_text(out, "text", note);
    g_string_append(out, "}]}");
}

static void extend(const struct shape *container, struct scope *scope, GString *out)
{
    const char *note = scope->note;
    const struct shape *text = shape_member(container, "text");
    /* Otherwise Slack makes a mention of a bare "@here" in the data. */
    if (text && text->count > 1 && text_is(slack_type_of(container), "mrkdwn") &&
        !shape_member(container, "verbatim"))
        emit_bool(out, "verbatim", true);
    if (*note && is_block_list(container) && container->count < SLACK_BLOCKS_MAX)
        write_note_block(out, note);
    if (*note && !container->parent && container->kind == KIND_OBJECT && !text &&
        !shape_member(container, "blocks"))
        emit_text(out, "text", note);
}

static void write_digest(struct scope *scope, GString *out)
{
    g_autoptr(GString) text = g_string_new(NULL);
    digest_write(scope, text);
    add_note(text, scope->note);
    json_append_string(out, (struct span){text->str, text->len});
}

bool slack_render(const struct template *template, struct scope *scope, GString *out)
{
    static const struct dialect dialect = {write_string, extend};
    if (scope->collapsed && !(template && template->tells_collapsed))
        g_snprintf(scope->note, sizeof scope->note,
                   "_Stands for %d more event%s with the same key; this is the latest._",
                   scope->collapsed, scope->collapsed == 1 ? "" : "s");
    enum json_kind kind = template ? template->root.kind : KIND_STRING;
    if (kind != KIND_OBJECT)
        g_string_append(out, kind == KIND_ARRAY ? "{\"blocks\":" : "{\"text\":");
    if (!template)
        write_digest(scope, out);
    else if (!template_render(template, &dialect, scope, out))
        return false;
    if (kind != KIND_OBJECT)
        g_string_append_c(out, '}');
    return true;
}
