#include "tests/fuzz/fuzz.h"

#include "core/json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NESTING_CHECKED = 900 };

static const struct {
    const char *name;
    void (*run)(struct span input);
} targets[] = {
    {"batches", fuzz_batches},     {"cron", fuzz_cron},
    {"documents", fuzz_documents}, {"filters", fuzz_filters},
    {"json", fuzz_json},           {"publishing", fuzz_publishing},
    {"routes", fuzz_routes},       {"signatures", fuzz_signatures},
    {"templates", fuzz_templates}, {"topics", fuzz_topics},
    {"units", fuzz_units},         {"yaml", fuzz_yaml},
};

static void (*run)(struct span input);

int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    json_object_seed(1);
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
        if (g_strcmp0(targets[i].name, g_getenv("FUZZ_TARGET")) == 0)
            run = targets[i].run;
    if (run)
        return 0;
    fputs("FUZZ_TARGET names no target.\n", stderr);
    exit(EXIT_FAILURE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    run((struct span){(const char *)data, size});
    return 0;
}

struct span take_line(struct span *input)
{
    const char *end = memchr(input->data, '\n', input->size);
    struct span line = {input->data, end ? (size_t)(end - input->data) : input->size};
    size_t taken = line.size + (end != NULL);
    *input = (struct span){input->data + taken, input->size - taken};
    return line;
}

char *take_text(struct span *input)
{
    struct span line = take_line(input);
    return g_strndup(line.data, line.size);
}

struct span span_of_string(const GString *string)
{
    return (struct span){string->str, string->len};
}

void assert_refusal(const struct problem *problem)
{
    g_assert_cmpint(problem->status, >=, 400);
    g_assert_cmpint(problem->status, <, 500);
    g_assert_cmpstr(problem->detail, !=, "");
}

void assert_json(struct span text)
{
    size_t brackets = 0;
    for (size_t i = 0; i < text.size; i++)
        brackets += text.data[i] == '[' || text.data[i] == '{';
    if (brackets < NESTING_CHECKED && !json_is_valid(text))
        g_error("not JSON: %.*s", (int)text.size, text.data);
}

struct event *sample_event(struct span payload)
{
    struct event *event = event_new();
    event->id = id_floor(NOW_MS);
    event->created_ms = NOW_MS;
    event->tenant = g_strdup(DEFAULT_TENANT);
    event->type = g_strdup("order.placed");
    event->key = g_strdup("<a & \"b\">");
    event->content_type = g_strdup("application/json");
    event_set_payload(event, payload);
    return event;
}

struct subscription *read_subscription(struct span text)
{
    static const char *const scripts[] = {SUBSCRIPTION_SCRIPTS, NULL};
    struct problem problem = {0};
    json_auto_t *document = json_parse_quoting(text, scripts, &problem);
    g_autoptr(subscription_t) subscription = subscription_new();
    if (document && subscription_merge(subscription, document, NULL, NOW_MS, &problem))
        return g_steal_pointer(&subscription);
    assert_refusal(&problem);
    return NULL;
}
