#include "delivery/origins/webhook.h"

#include "core/json.h"

#include <string.h>

#define HEADER "header."
#define PAYLOAD "payload."

void webhook_clear(struct webhook *webhook)
{
    g_free(webhook->timestamp);
    g_free(webhook->form_payload);
}

const char *webhook_header(const struct webhook *webhook, const char *name)
{
    const char *value = webhook->header(webhook->request, name);
    return value && *value ? value : NULL;
}

static char *form_field(struct span form, const char *wanted)
{
    GUriParamsIter each;
    g_uri_params_iter_init(&each, form.data, (gssize)form.size, "&", G_URI_PARAMS_WWW_FORM);
    for (;;) {
        g_autofree char *name = NULL;
        g_autofree char *value = NULL;
        if (!g_uri_params_iter_next(&each, &name, &value, NULL))
            return NULL;
        if (strcmp(name, wanted) == 0)
            return g_steal_pointer(&value);
    }
}

/* By content and not by Content-Type, which senders get wrong and signatures do not cover. */
static void examine(struct webhook *webhook)
{
    webhook->examined = true;
    webhook->json = span_trim(webhook->body);
    if (json_is_valid(webhook->json))
        return;
    webhook->form_payload = form_field(webhook->json, "payload");
    webhook->json = span_trim(span_of_text(webhook->form_payload));
    if (!json_is_valid(webhook->json))
        webhook->json = (struct span){0};
}

static struct span json_child(struct span parent, const char *step)
{
    guint64 index = 0;
    if (parent.data[0] != '[' || !g_ascii_string_to_unsigned(step, 10, 0, INT_MAX, &index, NULL))
        return json_member(parent, step);
    struct span item = {0};
    while (json_next_element(parent, &item))
        if (index-- == 0)
            return item;
    return (struct span){0};
}

static char *json_field(struct span value, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, ".", 0);
    for (char **step = steps; *step && value.data; step++)
        value = json_child(value, *step);
    if (!value.data || strchr("{[n", value.data[0]))
        return NULL;
    if (value.data[0] != '"')
        return g_strndup(value.data, value.size);
    json_auto_t *string = json_loadb(value.data, value.size, JSON_DECODE_ANY, NULL);
    return g_strdup(json_string_value(string));
}

char *webhook_field(struct webhook *webhook, const char *path)
{
    if (!webhook->examined)
        examine(webhook);
    g_autofree char *value = webhook->json.data ? json_field(webhook->json, path)
                                                : form_field(span_trim(webhook->body), path);
    return value && *value ? g_steal_pointer(&value) : NULL;
}

/* Appends the text up to the next placeholder, steps past that, and returns its name or NULL. */
static char *next_placeholder(const char **at, GString *out)
{
    const char *open = strstr(*at, "{{");
    const char *close = open ? strstr(open, "}}") : NULL;
    g_string_append_len(out, *at, close ? open - *at : -1);
    if (!close)
        return NULL;
    *at = close + 2;
    return g_strstrip(g_strndup(open + 2, (size_t)(close - open - 2)));
}

static bool append_value(struct webhook *webhook, const char *name, GString *out)
{
    if (strcmp(name, "body") == 0) {
        g_string_append_len(out, webhook->body.data, (gssize)webhook->body.size);
        return true;
    }
    g_autofree char *value = NULL;
    if (g_str_has_prefix(name, HEADER))
        value = g_strdup(webhook_header(webhook, name + strlen(HEADER)));
    else if (g_str_has_prefix(name, PAYLOAD))
        value = webhook_field(webhook, name + strlen(PAYLOAD));
    else
        value = g_strdup(webhook->timestamp);
    if (value)
        g_string_append(out, value);
    return value != NULL;
}

static GString *follow_alternative(struct webhook *webhook, const char *at)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (;;) {
        g_autofree char *name = next_placeholder(&at, out);
        if (!name)
            return g_steal_pointer(&out);
        if (!append_value(webhook, name, out))
            return NULL;
    }
}

GString *webhook_follow(struct webhook *webhook, const char *recipe)
{
    g_auto(GStrv) alternatives = g_strsplit(recipe ? recipe : "", "|", 0);
    GString *out = NULL;
    for (char **alternative = alternatives; *alternative && !out; alternative++)
        out = follow_alternative(webhook, g_strstrip(*alternative));
    return out;
}

static bool has_argument(const char *name, const char *prefix)
{
    return g_str_has_prefix(name, prefix) && name[strlen(prefix)] && !strpbrk(name, "{}");
}

static const char *alternative_check(const char *at, bool is_signed)
{
    g_autoptr(GString) literal = g_string_new(NULL);
    bool has_body = false;
    if (!*at)
        return "has an empty alternative beside a |";
    for (;;) {
        g_autofree char *name = next_placeholder(&at, literal);
        if (!name)
            break;
        has_body |= strcmp(name, "body") == 0;
        if (strcmp(name, "body") == 0 || has_argument(name, HEADER))
            continue;
        if (is_signed && strcmp(name, "timestamp") != 0)
            return "may hold only {{body}}, {{timestamp}} and {{header.NAME}}";
        if (!is_signed && !has_argument(name, PAYLOAD))
            return "may hold only {{header.NAME}}, {{payload.PATH}} and {{body}}";
    }
    if (strpbrk(literal->str, "{}"))
        return "has a stray brace; a placeholder looks like {{header.X-Event}}";
    return is_signed && !has_body ? "must hold {{body}}" : NULL;
}

static const char *alternatives_check(const char *recipe, bool is_signed)
{
    g_auto(GStrv) alternatives = g_strsplit(recipe, "|", 0);
    const char *complaint = NULL;
    for (char **alternative = alternatives; *alternative && !complaint; alternative++)
        complaint = alternative_check(g_strstrip(*alternative), is_signed);
    return complaint;
}

const char *recipe_check(const char *recipe)
{
    return alternatives_check(recipe, false);
}

const char *signed_recipe_check(const char *recipe)
{
    return alternatives_check(recipe, true);
}
