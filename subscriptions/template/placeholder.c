/* Filling in a placeholder. */
#include "core/emit.h"
#include "core/event_view.h"
#include "core/json.h"
#include "core/text.h"
#include "subscriptions/template/term.h"

#include <string.h>

/* One value, or the list that a path through an array gives. With neither, it is missing. */
struct value {
    struct json_node *node;
    const struct found *list;
};

static struct json_node *facts_of(struct scope *scope)
{
    if (scope->facts)
        return scope->facts;
    GString *facts = g_string_sized_new(256);
    emit_open(facts, NULL, '{');
    view_event_head(facts, scope->event);
    emit_text(facts, "content_type", scope->event->content_type);
    emit_text(facts, "priority", priority_names[scope->event->priority]);
    emit_integer(facts, "collapsed", scope->collapsed);
    emit_close(facts, '}');
    return scope->facts = json_tree_adopt(&scope->reading.tree, facts);
}

/* A payload that is text but not JSON is one string. */
static struct json_node *whole_payload(struct scope *scope)
{
    struct reading *reading = &scope->reading;
    struct span payload = reading->payload;
    if (reading_root(reading) || scope->text || !text_is_valid(payload))
        return scope->text ? scope->text : reading->root;
    GString *string = g_string_new(NULL);
    json_append_string(string, payload);
    return scope->text = json_tree_adopt(&reading->tree, string);
}

static struct value value_of(const struct term *term, struct scope *scope)
{
    struct json_tree *tree = &scope->reading.tree;
    if (term->kind == TERM_LITERAL)
        return (struct value){.node = json_tree_root(tree, span_of_text(term->text))};
    if (term->kind == TERM_EVENT)
        return (struct value){
            .node = json_tree_member(tree, facts_of(scope), span_of_text(term->text))};
    if (!term->path)
        return (struct value){.node = whole_payload(scope)};

    const struct found *found = reading_find(&scope->reading, term->path);
    if (found->spread)
        return (struct value){.list = found};
    return (struct value){.node = found->count ? found->values[0] : NULL};
}

static bool wants_default(struct value value)
{
    if (value.list)
        return value.list->count == 0;
    return !value.node || json_node_kind(value.node) == KIND_NULL;
}

static void refuse_missing(const struct term *term, struct scope *scope)
{
    const char *cause =
        reading_root(&scope->reading) ? "which is missing" : "but the payload is not JSON";
    if (term->path)
        problem_set(scope->problem, 422, "template",
                    "The template needs payload.%.120s, %s; give it a default.", term->path->text,
                    cause);
    else
        problem_set(scope->problem, 422, "template",
                    "The template needs the payload, which is not UTF-8 text.");
}

static bool resolve(const struct placeholder *placeholder, struct scope *scope, struct value *value)
{
    const struct term *term = placeholder->terms, *last = term + placeholder->count - 1;
    *value = value_of(term, scope);
    while (term < last && wants_default(*value))
        *value = value_of(++term, scope);
    if (value->node || value->list)
        return true;
    refuse_missing(term, scope);
    return false;
}

static void append_span(GString *out, struct span text)
{
    g_string_append_len(out, text.data, (gssize)text.size);
}

static void write_item(struct json_tree *tree, struct json_node *item, size_t index, GString *out)
{
    if (index > 0)
        g_string_append(out, ", ");
    if (json_node_kind(item) != KIND_NULL)
        append_span(out, json_tree_text(tree, item));
}

void value_write_text(struct json_tree *tree, struct json_node *value, GString *out)
{
    bool array = json_node_kind(value) == KIND_ARRAY;
    size_t count = array ? json_tree_open(tree, value) : 1;
    for (size_t i = 0; i < count; i++)
        write_item(tree, array ? &value->items[i] : value, i, out);
}

static void write_source(struct value value, GString *out)
{
    if (value.node) {
        append_span(out, value.node->source);
        return;
    }
    g_string_append_c(out, '[');
    for (size_t i = 0; i < value.list->count; i++)
        append_span(g_string_append(out, i ? "," : ""), value.list->values[i]->source);
    g_string_append_c(out, ']');
}

bool placeholder_write_text(const struct placeholder *placeholder, struct scope *scope,
                            GString *out)
{
    struct value value;
    size_t start = out->len;
    if (!resolve(placeholder, scope, &value))
        return false;
    if (placeholder->form == AS_JSON_TEXT)
        write_source(value, out);
    else if (value.node)
        value_write_text(&scope->reading.tree, value.node, out);
    else
        for (size_t i = 0; i < value.list->count; i++)
            write_item(&scope->reading.tree, value.list->values[i], i, out);
    if (placeholder->length_max)
        text_shorten(out, start, placeholder->length_max, character_units);
    return true;
}

bool placeholder_write_json(const struct placeholder *placeholder, struct scope *scope,
                            GString *out)
{
    if (placeholder->form == AS_VALUE) {
        struct value value;
        if (!resolve(placeholder, scope, &value))
            return false;
        write_source(value, out);
        return true;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    if (!placeholder_write_text(placeholder, scope, text))
        return false;
    json_append_string(out, (struct span){text->str, text->len});
    return true;
}

bool placeholder_tells_collapsed(const struct placeholder *placeholder)
{
    const struct term *term = placeholder->terms;
    return term->kind == TERM_EVENT && strcmp(term->text, "collapsed") == 0;
}
