/* The input is a batch to publish. */
#include "core/event_view.h"
#include "gateway/batch.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

enum { PAYLOAD_MAX = 512 };

static void check_event(const struct event *event)
{
    g_assert_null(type_check(event->type));
    g_assert_null(tenant_check(event->tenant));
    g_assert_false(event_is_own(event));
    g_assert_null(strpbrk(event->content_type, "\r\n"));
    g_assert_cmpuint(event->payload_size, <=, PAYLOAD_MAX);

    g_autoptr(GString) out = g_string_new("{");
    view_event_head(out, event);
    view_payload(out, event);
    assert_json(span_of_string(g_string_append_c(out, '}')));
}

void fuzz_batches(struct span input)
{
    g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func((GDestroyNotify)event_unref);
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(int));
    struct problem problem = {0};
    bool valid = batch_parse(input, NULL, 0, PAYLOAD_MAX, events, lines, &problem);

    /* Each line that is not blank is an event, up to the one that is blamed. */
    guint count = 0;
    for (int number = 1; input.size && number != problem.line; number++) {
        if (span_trim(take_line(&input)).size == 0)
            continue;
        g_assert_cmpuint(count, <, events->len);
        g_assert_cmpint(g_array_index(lines, int, count), ==, number);
        check_event(events->pdata[count++]);
    }
    g_assert_cmpuint(count, ==, events->len);
    if (!valid)
        assert_refusal(&problem);
}
