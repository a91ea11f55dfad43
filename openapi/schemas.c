#include "openapi/schemas.h"

#include "core/units.h"

#include <string.h>

static json_t *or_null(json_t *schema)
{
    json_t *type = json_object_get(schema, "type");
    if (json_is_string(type)) {
        json_object_set_new(schema, "type", json_pack("[Os]", type, "null"));
        json_array_append_new(json_object_get(schema, "enum"), json_null());
    } else if (json_object_get(schema, "$ref")) {
        return json_pack("{s[o{ss}]}", "anyOf", schema, "type", "null");
    }
    json_array_append_new(json_object_get(schema, "anyOf"), json_pack("{ss}", "type", "null"));
    return schema;
}

static json_t *schema_of_word(const char *word)
{
    if (g_ascii_isupper(*word))
        return json_pack("{ss+}", "$ref", "#/components/schemas/", word);
    if (strcmp(word, "any") == 0)
        return json_object();
    if (strcmp(word, "time") == 0)
        return json_pack("{ssss}", "type", "string", "format", "date-time");
    if (strcmp(word, "bytes") == 0)
        return json_pack("{ssss}", "type", "string", "format", "binary");
    if (strcmp(word, "integer") == 0)
        return json_pack("{ssss}", "type", word, "format", "int64");
    if (strcmp(word, "object") == 0)
        return json_pack("{sssb}", "type", word, "additionalProperties", true);
    return json_pack("{ss}", "type", word);
}

static json_t *schema_of_alternative(const char *text)
{
    const char *mark = text + strcspn(text, "?[{");
    g_autofree char *word = g_strndup(text, (size_t)(mark - text));
    json_t *schema = schema_of_word(word);
    for (; *mark; mark++) {
        if (*mark == '?')
            schema = or_null(schema);
        else if (*mark == '[')
            schema = json_pack("{ssso}", "type", "array", "items", schema);
        else if (*mark == '{')
            schema = json_pack("{ssso}", "type", "object", "additionalProperties", schema);
    }
    return schema;
}

json_t *schema_of_shape(const char *shape)
{
    if (!strchr(shape, '|'))
        return schema_of_alternative(shape);
    g_auto(GStrv) alternatives = g_strsplit(shape, "|", -1);
    json_t *list = json_array();
    for (char **each = alternatives; *each; each++)
        json_array_append_new(list, schema_of_alternative(*each));
    return json_pack("{so}", "anyOf", list);
}

static json_t *schema_of_choices(const char *const *choices)
{
    json_t *list = json_array();
    for (; *choices; choices++)
        if (**choices)
            json_array_append_new(list, json_string(*choices));
    return json_pack("{ssso}", "type", "string", "enum", list);
}

static void append_sentence(GString *out, const char *text)
{
    if (text)
        g_string_append_printf(out, "%s%c%s%s", out->len ? " " : "", g_ascii_toupper(*text),
                               text + 1, g_str_has_suffix(text, ".") ? "" : ".");
}

json_t *sentence_of(const char *text)
{
    g_autoptr(GString) out = g_string_new(NULL);
    append_sentence(out, text);
    return text ? json_string(out->str) : NULL;
}

/*
 * A body's defaults are only told. Generated clients send a declared one, and to send a default is
 * not always to leave it out: a tenant's token has its own tenant, and `signing` follows `secret`.
 */
static json_t *description_of(const struct field *field, enum usage usage)
{
    g_autoptr(GString) text = g_string_new(NULL);
    char low[UNIT_TEXT_SIZE], high[UNIT_TEXT_SIZE];
    append_sentence(text, field->about);
    if (usage != USE_SHOWN && field->type == FIELD_DURATION)
        g_string_append_printf(text, " From `%s` to `%s`.", duration_format(field->min, low),
                               duration_format(field->max, high));
    if (usage != USE_SHOWN && field->type == FIELD_SIZE)
        g_string_append_printf(text, " Up to `%s`.", size_format(field->max, high));
    if (usage >= USE_WHOLE && field->fallback)
        g_string_append_printf(text, " The default is `%s`.", field->fallback);
    return text->len ? json_string(g_strchug(text->str)) : NULL;
}

static const char *shape_of_field(const struct field *field, enum usage usage)
{
    static const char *const shapes[] = {
        [FIELD_TEXT] = "string",  [FIELD_INTEGER] = "integer",   [FIELD_NUMBER] = "number",
        [FIELD_BOOL] = "boolean", [FIELD_DURATION] = "Duration", [FIELD_SIZE] = "integer|string",
        [FIELD_TIME] = "time",    [FIELD_RATE] = "Rate",         [FIELD_ID] = "string",
    };
    if (field->type == FIELD_CUSTOM)
        return field->shape ? field->shape : field->custom->shape;
    if (field->type == FIELD_SIZE && usage == USE_SHOWN)
        return "integer";
    return field->flags & FIELD_LIST ? "string[]" : shapes[field->type];
}

static void add_limits(json_t *schema, const struct field *field)
{
    if (field->type == FIELD_TEXT && !(field->flags & FIELD_LIST))
        json_object_set_new(schema, "maxLength", json_integer(field->max));
    if (field->type == FIELD_INTEGER || field->type == FIELD_NUMBER) {
        json_object_set_new(schema, "minimum", json_integer(field->min));
        json_object_set_new(schema, "maximum", json_integer(field->max));
    }
}

static json_t *default_of(const struct field *field)
{
    bool literal = field->type == FIELD_INTEGER || field->type == FIELD_BOOL;
    return literal ? json_loads(field->fallback, JSON_DECODE_ANY, NULL)
                   : json_string(field->fallback);
}

static const struct field *members_of(const struct field *field)
{
    return field->custom ? field->custom->members : field->members;
}

/* In a body, null restores the default. What is shown is as fields_emit writes it. */
static bool may_be_null(const struct field *field, enum usage usage)
{
    if (usage == USE_QUERY || (field->flags & FIELD_REQUIRED))
        return false;
    if (usage != USE_SHOWN)
        return true;
    if (field->type == FIELD_OBJECT)
        return field->flags & FIELD_OPTIONAL;
    return field->custom ? field->custom->members != NULL : !field->fallback;
}

json_t *schema_of_field(const struct field *field, enum usage usage)
{
    json_t *schema = members_of(field) ? schema_of_fields(members_of(field), usage)
                     : field->choices  ? schema_of_choices(field->choices)
                                       : schema_of_shape(shape_of_field(field, usage));
    if (usage != USE_SHOWN)
        add_limits(schema, field);
    if (may_be_null(field, usage))
        schema = or_null(schema);
    if (usage == USE_QUERY && field->fallback)
        json_object_set_new(schema, "default", default_of(field));
    json_object_set_new(schema, "description", description_of(field, usage));
    return schema;
}

bool field_is_taken(const struct field *field)
{
    return !(field->flags & FIELD_KEPT) &&
           (!field->custom || field->custom->shape || field->custom->members);
}

static json_t *new_object(void)
{
    return json_pack("{sss{}}", "type", "object", "properties");
}

static void require(json_t *object, const char *name)
{
    if (!json_object_get(object, "required"))
        json_object_set_new(object, "required", json_array());
    json_t *required = json_object_get(object, "required");
    for (size_t i = 0; i < json_array_size(required); i++)
        if (strcmp(json_string_value(json_array_get(required, i)), name) == 0)
            return;
    json_array_append_new(required, json_string(name));
}

static void add_property(json_t *object, const char *name, json_t *schema, bool required)
{
    json_object_set_new(json_object_get(object, "properties"), name, schema);
    if (required)
        require(object, name);
}

/* `always` names more fields that count as required, with spaces between them; or is NULL. */
static void add_fields(json_t *object, const struct field *fields, enum usage usage,
                       const char *always)
{
    g_auto(GStrv) names = g_strsplit(always ? always : "", " ", -1);
    for (; fields && fields->name; fields++) {
        struct field field = *fields;
        if (g_strv_contains((const char *const *)names, field.name))
            field.flags |= FIELD_REQUIRED;
        if (usage == USE_SHOWN ? !(field.flags & FIELD_HIDDEN) : field_is_taken(&field))
            add_property(object, field.name, schema_of_field(&field, usage),
                         usage == USE_SHOWN ||
                             (usage == USE_WHOLE && (field.flags & FIELD_REQUIRED)));
    }
}

json_t *schema_of_fields(const struct field *fields, enum usage usage)
{
    json_t *object = new_object();
    add_fields(object, fields, usage, NULL);
    return object;
}

char *member_name(const struct property *member, bool *required)
{
    *required = !g_str_has_suffix(member->name, "?");
    return g_strndup(member->name, strcspn(member->name, "?"));
}

static void add_members(json_t *object, const struct property *members)
{
    for (; members && members->name; members++) {
        bool required = false;
        g_autofree char *name = member_name(members, &required);
        json_t *schema = schema_of_shape(members->shape);
        json_object_set_new(schema, "description", sentence_of(members->about));
        add_property(object, name, schema, required);
    }
}

/* Members are copied, since generators make more of a flat object than of allOf. */
static void add_base(json_t *object, const json_t *base)
{
    g_assert(base);
    const json_t *required = json_object_get(base, "required");
    json_object_update(json_object_get(object, "properties"), json_object_get(base, "properties"));
    for (size_t i = 0; i < json_array_size(required); i++)
        require(object, json_string_value(json_array_get(required, i)));
}

static json_t *object_of(const json_t *named, const struct schema *schema)
{
    json_t *object = new_object();
    for (size_t i = 0; i < G_N_ELEMENTS(schema->bases) && schema->bases[i]; i++)
        add_base(object, json_object_get(named, schema->bases[i]));
    if (json_object_get(named, schema->name))
        add_base(object, json_object_get(named, schema->name));
    add_fields(object, schema->fields, USE_SHOWN, schema->always);
    add_members(object, schema->members);
    if (schema->open)
        json_object_set_new(object, "additionalProperties", json_true());
    return object;
}

static void add_page(json_t *named, const struct schema *schema)
{
    g_autofree char *name = g_strconcat(schema->name, "Page", NULL);
    g_autofree char *items = g_strconcat(schema->name, "[]", NULL);
    json_t *page = new_object();
    add_property(page, "data", schema_of_shape(items), true);
    add_members(page, schema->paging);
    json_object_set_new(named, name, page);
}

void schemas_add(json_t *named, const struct schema *schemas)
{
    for (const struct schema *schema = schemas; schema && schema->name; schema++) {
        json_t *made = schema->shape     ? schema_of_shape(schema->shape)
                       : schema->choices ? schema_of_choices(schema->choices)
                                         : object_of(named, schema);
        json_object_set_new(made, "description", sentence_of(schema->about));
        json_object_set_new(named, schema->name, made);
        if (schema->paging)
            add_page(named, schema);
    }
}
