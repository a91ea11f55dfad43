#include "subscriptions/slack/digest.h"

#include "subscriptions/slack/markup.h"

#include <string.h>

enum {
    LINES_MAX = 10,
    DEPTH_MAX = 3,
    NAME_MAX_WIDTH = 60,
    VALUE_MAX_WIDTH = 150,
    HEADLINE_MAX_WIDTH = 250,
    LINK_MAX_WIDTH = 500,
    TEXT_MAX_WIDTH = 2500,
};

/* The members that services commonly give these meanings, the likeliest first. */
static const char *const headline_names[] = {"title",   "summary", "subject",
                                             "message", "text",    NULL};
static const char *const link_names[] = {"html_url", "permalink", "link", "url", NULL};
static const char *const identity_names[] = {"full_name", "login", "name", "title", NULL};

struct digest {
    struct json_tree *tree;
    GString *markup;
    const struct json_node *headline;
    const struct json_node *link;
    int lines;
};

static void add_data(GString *markup, const char *lead, struct span text, size_t limit)
{
    g_autoptr(GString) data = g_string_new_len(text.data, (gssize)text.size);
    markup_append(g_string_append(markup, lead), data, limit);
}

static struct json_node *first_string(struct json_tree *tree, struct json_node *object,
                                      const char *const *names)
{
    for (; *names; names++) {
        struct json_node *member = json_tree_member(tree, object, span_of_text(*names));
        if (member && json_node_kind(member) == KIND_STRING && json_tree_text(tree, member).size)
            return member;
    }
    return NULL;
}

static bool is_link(struct span text)
{
    if (text_width(text, markup_width) > LINK_MAX_WIDTH)
        return false;
    g_autofree char *url = g_strndup(text.data, text.size);
    return (g_str_has_prefix(url, "https://") || g_str_has_prefix(url, "http://")) &&
           strcspn(url, "| \t\r\n") == text.size;
}

/* Writes the object's headline, with its link, if it has one. */
static bool add_headline(struct digest *digest, struct json_node *object)
{
    struct json_node *headline = first_string(digest->tree, object, headline_names);
    struct json_node *link = first_string(digest->tree, object, link_names);
    if (!headline)
        return false;
    digest->headline = headline;
    if (link && is_link(link->text)) {
        digest->link = link;
        add_data(digest->markup, "\n<", link->text, LINK_MAX_WIDTH);
    }
    add_data(digest->markup, digest->link ? "|" : "\n", headline->text, HEADLINE_MAX_WIDTH);
    g_string_append(digest->markup, digest->link ? ">" : "");
    return true;
}

static void add_line(struct digest *digest, const GString *name, struct json_node *value)
{
    g_autoptr(GString) text = g_string_new(NULL);
    value_write_text(digest->tree, value, text);
    if (text->len == 0 || value == digest->headline || value == digest->link)
        return;
    if (++digest->lines > LINES_MAX) {
        g_string_append(digest->markup, "\n…");
        return;
    }
    g_strdelimit(text->str, "\r\n\t", ' ');
    add_data(digest->markup, "\n• ", (struct span){name->str, name->len}, NAME_MAX_WIDTH);
    markup_append(g_string_append(digest->markup, name->len ? ": " : ""), text, VALUE_MAX_WIDTH);
}

static bool is_plain(struct json_tree *tree, struct json_node *value)
{
    enum json_kind kind = json_node_kind(value);
    return kind < KIND_ARRAY || (kind == KIND_ARRAY && (json_tree_open(tree, value) == 0 ||
                                                        json_node_kind(value->items) < KIND_ARRAY));
}

/* An object that has a name is told by that alone, and any other by its fields. */
static void add_lines(struct digest *digest, GString *name, struct json_node *value, int depth)
{
    struct json_node *identity = depth ? first_string(digest->tree, value, identity_names) : NULL;
    if (identity || is_plain(digest->tree, value)) {
        add_line(digest, name, identity ? identity : value);
        return;
    }
    size_t length = name->len, count = depth < DEPTH_MAX ? json_tree_open(digest->tree, value) : 0;
    for (size_t i = 0; i < count && digest->lines <= LINES_MAX; i++) {
        struct json_node *item = &value->items[i];
        g_string_append(name, length ? "." : "");
        if (item->name.data)
            g_string_append_len(name, item->name.data, (gssize)item->name.size);
        else
            g_string_append_printf(name, "%zu", i);
        add_lines(digest, name, item, depth + 1);
        g_string_truncate(name, length);
    }
}

static void add_document(struct digest *digest, struct json_node *root)
{
    size_t count = json_node_kind(root) == KIND_OBJECT ? json_tree_open(digest->tree, root) : 0;
    bool headed = add_headline(digest, root);
    for (size_t i = 0; i < count && !headed; i++)
        headed = add_headline(digest, &root->items[i]);
    g_autoptr(GString) name = g_string_new(NULL);
    add_lines(digest, name, root, 0);
}

void digest_write(struct scope *scope, GString *markup)
{
    const struct event *event = scope->event;
    struct span payload = scope->reading.payload;
    struct json_node *root = reading_root(&scope->reading);
    add_data(markup, "*", span_of_text(event->type), TYPE_MAX);
    g_string_append_c(markup, '*');
    if (event->key)
        add_data(markup, " · ", span_of_text(event->key), VALUE_MAX_WIDTH);

    if (root && json_node_kind(root) >= KIND_ARRAY)
        add_document(&(struct digest){&scope->reading.tree, .markup = markup}, root);
    else if (root)
        add_data(markup, "\n", json_tree_text(&scope->reading.tree, root), TEXT_MAX_WIDTH);
    else if (payload.size && text_is_valid(payload))
        add_data(markup, "\n", span_trim(payload), TEXT_MAX_WIDTH);
    else if (payload.size)
        g_string_append_printf(markup, "\n%zu bytes that are not text", payload.size);

    char id[ID_TEXT_SIZE];
    g_string_append_printf(markup, "\n`%s`", id_format(ID_EVENT, event->id, id));
}
