#include "subscriptions/slack/limits.h"

#include "core/text.h"
#include "subscriptions/slack/slack.h"

/* What a member may hold. A type that is NULL stands for any; the first row that fits counts. */
struct limit {
    const char *type; /* of the object that has the member */
    const char *member;
    size_t most;
};

/* Characters in a text object, by where the object stands. */
static const struct limit text_objects[] = {
    {"header", "text", 150},       {"button", "text", 75},   {"workflow_button", "text", 75},
    {"section", "fields", 2000},   {"image", "title", 2000}, {"video", "title", 199},
    {"video", "description", 199}, {"input", "label", 2000}, {"input", "hint", 2000},
    {NULL, "placeholder", 150},    {NULL, NULL, 3000},
};

/* The same inside objects that have no type, which go by the member that holds them. */
static const struct limit inner_text_objects[] = {
    {"confirm", "title", 100},     {"confirm", "text", 300},    {"confirm", NULL, 30},
    {"options", NULL, 75},         {"option_groups", NULL, 75}, {"initial_option", NULL, 75},
    {"initial_options", NULL, 75}, {NULL, NULL, 3000},
};

/* Characters in the strings that Slack takes as they are. */
static const struct limit plain_strings[] = {
    {"button", "value", 2000},     {NULL, "accessibility_label", 75},
    {NULL, "alt_text", 2000},      {NULL, "block_id", 255},
    {NULL, "action_id", 255},      {NULL, "url", 3000},
    {NULL, "image_url", 3000},     {NULL, "thumb_url", 3000},
    {NULL, "thumbnail_url", 3000}, {NULL, "video_url", 3000},
    {NULL, "title_url", 3000},     {NULL, "icon_url", 3000},
    {NULL, "title_link", 3000},    {NULL, "author_link", 3000},
    {NULL, "author_icon", 3000},   {NULL, "footer_icon", 3000},
    {"text", "text", 3000},        {"link", "text", 3000},
    {"raw_text", "text", 3000},    {NULL, NULL, 0},
};

static const struct limit other_strings[] = {
    {"markdown", "text", 12000},
    {NULL, "footer", 300},
    {NULL, NULL, 3000},
};

/* Items in an array. */
static const struct limit arrays[] = {
    {NULL, "blocks", SLACK_BLOCKS_MAX}, {NULL, "attachments", 100},  {"section", "fields", 10},
    {"context", "elements", 10},        {"actions", "elements", 25}, {NULL, NULL, SIZE_MAX},
};

enum { OPTION_VALUE_MAX = 150 };

static size_t look_up(const struct limit *row, struct span type, struct span member)
{
    while ((row->type && !text_is(type, row->type)) ||
           (row->member && !text_is(member, row->member)))
        row++;
    return row->most;
}

struct span slack_type_of(const struct shape *object)
{
    const struct shape *type = shape_member(object, "type");
    return type && type->kind == KIND_STRING ? type->pieces[0].text : (struct span){0};
}

/* The member that is this shape, or the array that it is an element of. */
static const struct shape *member_of(const struct shape *shape)
{
    return shape->parent && shape->parent->kind == KIND_ARRAY ? shape->parent : shape;
}

static size_t text_object_limit(const struct shape *object)
{
    const struct shape *member = member_of(object), *holder = member->parent;
    struct span type = slack_type_of(holder);
    return holder && type.size == 0
               ? look_up(inner_text_objects, member_of(holder)->name, member->name)
               : look_up(text_objects, type, member->name);
}

struct slack_rule slack_rule_of(const struct shape *string)
{
    const struct shape *object = string->parent;
    bool text = text_is(string->name, "text");
    if (!object || (text && !object->parent))
        return (struct slack_rule){SLACK_TEXT_MAX, true};

    struct span type = slack_type_of(object);
    if (text && (text_is(type, "mrkdwn") || text_is(type, "plain_text")))
        return (struct slack_rule){text_object_limit(object), true};
    if (text_is(string->name, "value") && text_is(member_of(object)->name, "options"))
        return (struct slack_rule){OPTION_VALUE_MAX, false};
    size_t plain = look_up(plain_strings, type, string->name);
    return (struct slack_rule){plain ? plain : look_up(other_strings, type, string->name), !plain};
}

size_t slack_own_width(const struct shape *string)
{
    size_t width = 0;
    for (size_t i = 0; i < string->count; i++)
        width += text_width(string->pieces[i].text, character_units);
    return width;
}

static bool check_shape(const struct shape *shape, struct problem *problem)
{
    if (shape->kind == KIND_STRING) {
        size_t most = slack_rule_of(shape).length_max;
        return slack_own_width(shape) + shape->count - 1 <= most ||
               script_refuse(problem, shape->place,
                             "is longer than the %zu characters that Slack allows there", most);
    }
    size_t most = shape->parent ? look_up(arrays, slack_type_of(shape->parent), shape->name)
                                : SLACK_BLOCKS_MAX;
    if (shape->kind == KIND_ARRAY && shape->count > most)
        return script_refuse(problem, shape->place,
                             "has more than the %zu items that Slack allows there", most);
    for (size_t i = 0; i < shape->count; i++)
        if (!check_shape(&shape->items[i], problem))
            return false;
    return true;
}

static bool check_objects(const struct shape *list, bool typed, struct problem *problem)
{
    if (list && (list->kind != KIND_ARRAY || list->count == 0))
        return script_refuse(problem, list->place, "must be an array of one or more objects");
    for (size_t i = 0; list && i < list->count; i++) {
        const struct shape *item = &list->items[i];
        if (item->kind != KIND_OBJECT || (typed && slack_type_of(item).size == 0))
            return script_refuse(problem, item->place, "must be an object%s",
                                 typed ? " with a type, such as \"section\"" : "");
    }
    return true;
}

bool slack_check(const struct template *template, struct problem *problem)
{
    const struct shape *root = &template->root;
    const struct shape *text = root->kind == KIND_STRING ? root : shape_member(root, "text");
    const struct shape *blocks = root->kind == KIND_ARRAY ? root : shape_member(root, "blocks");
    const struct shape *attachments = shape_member(root, "attachments");
    if (!text && !blocks && !attachments)
        return script_refuse(problem, root->place,
                             "for Slack must be text, an array of blocks, or an object with text, "
                             "blocks or attachments");
    if (text && (text->kind != KIND_STRING || (!blocks && !attachments && text->source.size == 2)))
        return script_refuse(problem, text->place, "must be a string that is not empty");
    return check_objects(blocks, true, problem) && check_objects(attachments, false, problem) &&
           check_shape(root, problem);
}
