/* Building an outline from libyaml's events. Its own loader has no limit on depth or on aliases. */
#include "app/configuration/outline.h"
#include "core/crypto.h"
#include "core/json.h"
#include "core/text.h"

#include <string.h>
#include <yaml.h>

#define QUOTE_IT "put the value in quotes."

enum { NODE_WEIGHT = 8 };

struct reader {
    struct outline *outline;
    struct span text;
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    GHashTable *anchors;
    size_t weight; /* of all so far */
};

/* What the author probably meant, from the line at which the parser gave up. */
static const char *hint_for(const char *line)
{
    static const char *const hints[][2] = {
        {"^ *\t", "Indent with spaces, not tabs."},
        {"[\\[,] *#", "A # starts a comment; " QUOTE_IT},
        {"(: |- |[\\[,]) *[*&@%`!]", "If it starts with *, &, @, %, ` or !, " QUOTE_IT},
        {"{{|[\\[{].*\\${", "If it has {{ or ${, " QUOTE_IT},
        {": [^\"'{].*: ", "If it has a colon and a space, " QUOTE_IT},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(hints); i++)
        if (g_regex_match_simple(hints[i][0], line, G_REGEX_RAW, 0))
            return hints[i][1];
    return NULL;
}

/* The start of the line, counted from 0, which is all that a hint needs. */
static char *copy_line(struct span text, size_t number)
{
    const char *at = text.data, *end = text.data + text.size;
    for (; number && at < end; at++)
        number -= *at == '\n';
    char *line = g_strndup(at, MIN((size_t)(end - at), 512));
    line[strcspn(line, "\n")] = '\0';
    return line;
}

static int line_at(struct span text, size_t offset)
{
    int line = 1;
    for (size_t i = 0; i < MIN(offset, text.size); i++)
        line += text.data[i] == '\n';
    return line;
}

static bool blame_encoding(struct reader *reader)
{
    return outline_blame(reader->outline, line_at(reader->text, reader->parser.problem_offset),
                         "This is not UTF-8 text: %s.", reader->parser.problem);
}

static bool blame_syntax(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    /* These come with text pasted from a page, cannot be seen, and cause errors lines later. */
    const char *space = memmem(reader->text.data, reader->text.size, ":\u00a0", strlen(":\u00a0"));
    int space_line = space ? line_at(reader->text, (size_t)(space - reader->text.data)) : INT_MAX;
    if ((size_t)space_line <= parser->problem_mark.line + 1)
        return outline_blame(reader->outline, space_line,
                             "A no-break space follows the colon. Type a plain space.");

    /* An open quote or bracket, or a key with no colon, is noticed only further down. */
    bool earlier = parser->context && !strstr(parser->context, "block") &&
                   !strstr(parser->problem, "tab character");
    size_t line = earlier ? parser->context_mark.line : parser->problem_mark.line;
    g_autofree char *text = copy_line(reader->text, line);
    const char *hint = hint_for(text);
    return outline_blame(reader->outline, (int)line + 1, "This is not YAML: %s%s%s.%s%s",
                         parser->problem, parser->context ? " " : "",
                         parser->context ? parser->context : "", hint ? " " : "", hint ? hint : "");
}

static bool advance(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return true;
    return reader->parser.error == YAML_READER_ERROR ? blame_encoding(reader)
                                                     : blame_syntax(reader);
}

static int line_of(const struct reader *reader)
{
    return (int)reader->event.start_mark.line + 1;
}

static bool afford(struct reader *reader, size_t weight, int depth)
{
    reader->weight += weight;
    if (depth > OUTLINE_DEPTH_MAX)
        return outline_blame(reader->outline, line_of(reader),
                             "This is nested more than %d levels deep.", OUTLINE_DEPTH_MAX);
    return reader->weight <= OUTLINE_BYTES_MAX ||
           outline_blame(reader->outline, line_of(reader),
                         "With its aliases written out, the file is too large by here. Split it.");
}

static struct node *follow_alias(struct reader *reader, int depth)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    struct node *node = g_hash_table_lookup(reader->anchors, name);
    if (!node)
        outline_blame(reader->outline, line_of(reader),
                      "No anchor &%.64s ends before this. If the * is text, " QUOTE_IT, name);
    return node && afford(reader, node->weight, depth + node->height) ? node : NULL;
}

static bool is_merge_key(const struct node *key)
{
    return key->plain && text_is(key->text, "<<");
}

static bool merge_from(struct reader *reader, struct node *map, const struct node *other,
                       GHashTable *keys)
{
    if (other->kind != NODE_MAP)
        return outline_blame(reader->outline, map->line, "<< takes maps, as in <<: *defaults.");
    for (guint i = 0; i < other->items->len; i += 2) {
        struct node *key = other->items->pdata[i];
        if (g_hash_table_contains(keys, key->text.data))
            continue;
        g_hash_table_insert(keys, (char *)key->text.data, key);
        g_ptr_array_add(map->items, key);
        g_ptr_array_add(map->items, other->items->pdata[i + 1]);
    }
    return true;
}

static bool check_key(struct reader *reader, struct node *key, GHashTable *keys)
{
    if (key->kind != NODE_SCALAR || !text_is_valid(key->text))
        return outline_blame(reader->outline, key->line,
                             "A key must be text. If this is a {{placeholder}}, " QUOTE_IT);
    const struct node *first = g_hash_table_lookup(keys, key->text.data);
    if (first)
        return outline_blame(reader->outline, key->line, "%.64s is on line %d already.",
                             key->text.data, first->line);
    return g_hash_table_insert(keys, (char *)key->text.data, key);
}

/* Checks the keys, and puts what "<<" names in its place. The map's own keys win. */
static void settle_map(struct reader *reader, struct node *map)
{
    g_autoptr(GHashTable) keys = g_hash_table_new(hash_text, g_str_equal);
    g_autoptr(GPtrArray) written = map->items;
    const struct node *merged = NULL;
    map->items = g_ptr_array_sized_new(written->len);
    for (guint i = 0; i < written->len; i += 2) {
        if (!check_key(reader, written->pdata[i], keys))
            continue;
        if (is_merge_key(written->pdata[i])) {
            merged = written->pdata[i + 1];
        } else {
            g_ptr_array_add(map->items, written->pdata[i]);
            g_ptr_array_add(map->items, written->pdata[i + 1]);
        }
    }
    if (merged && merged->kind != NODE_LIST)
        merge_from(reader, map, merged, keys);
    for (guint i = 0; merged && merged->kind == NODE_LIST && i < merged->items->len; i++)
        merge_from(reader, map, merged->items->pdata[i], keys);
}

static struct node *read_node(struct reader *reader, int depth);

static bool read_items(struct reader *reader, struct node *node, int depth)
{
    node->kind = reader->event.type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
    node->items = g_ptr_array_new();
    while (advance(reader)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            settle_map(reader, node);
        if (reader->event.type == YAML_MAPPING_END_EVENT ||
            reader->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        struct node *item = read_node(reader, depth + 1);
        if (!item)
            break;
        g_ptr_array_add(node->items, item);
        node->weight += item->weight;
        node->height = MAX(node->height, item->height + 1);
    }
    return false;
}

/* From the current event on. NULL after a mistake that ends the reading. */
static struct node *read_node(struct reader *reader, int depth)
{
    const yaml_event_t *event = &reader->event;
    if (event->type == YAML_ALIAS_EVENT)
        return follow_alias(reader, depth);

    struct node *node = g_new(struct node, 1);
    *node = (struct node){.line = line_of(reader), .weight = NODE_WEIGHT};
    g_ptr_array_add(reader->outline->nodes, node);

    /* Scalars, lists and maps all begin with these two members. */
    g_autofree char *anchor = g_strdup((const char *)event->data.scalar.anchor);
    const char *tag = (const char *)event->data.scalar.tag;
    bool scalar = event->type == YAML_SCALAR_EVENT;
    if (tag && !(scalar && strcmp(tag, YAML_STR_TAG) == 0))
        outline_blame(reader->outline, node->line,
                      "Tags are not supported. If the ! is text, " QUOTE_IT);
    if (scalar) {
        size_t size = event->data.scalar.length;
        node->text = (struct span){g_memdup2(event->data.scalar.value, size + 1), size};
        node->plain = !tag && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        node->weight += size;
    }
    if (!afford(reader, node->weight, depth) || (!scalar && !read_items(reader, node, depth)))
        return NULL;
    if (anchor)
        g_hash_table_replace(reader->anchors, g_steal_pointer(&anchor), node);
    return node;
}

/* The one document that is not empty, or NULL. */
static struct node *read_stream(struct reader *reader)
{
    struct node *root = NULL;
    while (advance(reader) && reader->event.type != YAML_STREAM_END_EVENT) {
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        int line = line_of(reader);
        struct node *node = advance(reader) ? read_node(reader, 0) : NULL;
        if (!node)
            break;
        if (node_is_blank(node))
            continue;
        if (root)
            outline_blame(reader->outline, line,
                          "A second document starts here. Join the two, or make two files.");
        root = node;
    }
    return root;
}

static gboolean decode_pair(const GMatchInfo *match, GString *out, gpointer unused G_GNUC_UNUSED)
{
    g_autofree char *pair = g_match_info_fetch(match, 0);
    g_autofree char *quoted = g_strconcat("\"", pair, "\"", NULL);
    json_append_text(out, span_of_text(quoted));
    return FALSE;
}

/* JSON may write an emoji as two escapes, as Python does. YAML has no such form. */
static char *without_surrogates(struct span json)
{
    /* An escaped backslash is passed over, since it starts no escape. */
    g_autoptr(GRegex) pairs = g_regex_new(
        "\\\\\\\\(*SKIP)(*FAIL)|\\\\u[dD][89abAB]..\\\\u[dD][c-fC-F]..", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_eval(pairs, json.data, (gssize)json.size, 0, 0, decode_pair, NULL, NULL);
}

struct outline *outline_read(struct span text)
{
    g_autofree char *mended = json_is_valid(text) ? without_surrogates(text) : NULL;
    if (mended)
        text = span_of_text(mended);
    struct outline *outline = g_new(struct outline, 1);
    *outline = (struct outline){NULL, g_ptr_array_new(),
                                g_array_new(FALSE, FALSE, sizeof(struct mistake))};
    g_autoptr(GHashTable) anchors = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
    struct reader reader = {outline, text, .anchors = anchors};
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const guchar *)text.data, text.size);
    struct node *root = read_stream(&reader);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);

    if (!root && !outline->mistakes->len)
        outline_blame(outline, 1, "The file is empty. To ask for nothing, write {}.");
    outline->root = outline->mistakes->len ? NULL : root;
    return outline;
}
