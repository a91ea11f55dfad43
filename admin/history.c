/* Reading events, deliveries and attempts. */
#include "admin/admin.h"
#include "admin/call.h"
#include "core/emit.h"
#include "core/json.h"
#include "core/patch.h"
#include "delivery/view.h"
#include "store/search.h"

#include <inttypes.h>
#include <string.h>

/* A page ends early, with a cursor, at either of these. */
enum { PAGE_EFFORT = 200000, PAGE_BYTES = 8 * MIB };

enum order { ORDER_NEWEST, ORDER_OLDEST };
static const char *const order_names[] = {"newest", "oldest", NULL};

struct page {
    struct call *call;
    GString *out;
    int64_t left;
    char *last; /* the cursor of the last attempt written */
    bool more;
    size_t seen;          /* attempts in this read, hidden ones too */
    struct attempt after; /* the last of those */
};

static bool write_event(void *context, struct event *event)
{
    const struct page *page = context;
    view_stored_event(page->out, NULL, &page->call->operation, event);
    return page->out->len < PAGE_BYTES;
}

static bool write_delivery(void *context, struct event *event)
{
    const struct page *page = context;
    view_delivery(page->out, NULL, page->call->operation.journal.store, event, page->call->id);
    return page->out->len < PAGE_BYTES;
}

static bool is_visible(const void *operation, int64_t subscription)
{
    return operation_sees_subscription(operation, subscription);
}

static void list_page(struct call *call, event_visitor *write)
{
    struct page page = {call, .out = answer_start(&call->operation.answer, 200)};
    call->search.oldest_first = call->order == ORDER_OLDEST;
    call->search.counts = actor_tenant(call->operation.actor) ? is_visible : NULL;
    call->search.context = &call->operation;
    emit_list_open(page.out);
    int64_t cursor = search_events(call->operation.journal.store, &call->search, call->cursor,
                                   (size_t)call->limit, PAGE_EFFORT, write, &page);
    char next[ID_TEXT_SIZE];
    emit_list_close(page.out, cursor ? id_format(ID_EVENT, cursor, next) : NULL);
}

static void events_run(struct operation *operation)
{
    struct call *call = (struct call *)operation;
    if (call->search.state == STATE_AWAITING)
        problem_set(&operation->answer.problem, 422, "state",
                    "awaiting is a state of deliveries; their events are pending.");
    else
        list_page(call, write_event);
}

static void deliveries_run(struct operation *operation)
{
    struct call *call = (struct call *)operation;
    g_autoptr(subscription_t) subscription = operation_subscription(operation, call->id);
    call->search.subscription = call->id;
    if (call->search.state > STATE_AWAITING)
        problem_set(&operation->answer.problem, 422, "state",
                    "state must be one of: pending, awaiting, completed, failed, cancelled.");
    else if (subscription)
        list_page(call, write_delivery);
}

static const struct field search_fields[] = {
    {"tenant", FIELD_TEXT, CALL_AT(search.tenant), .max = TENANT_MAX, .check = tenant_check,
     .about = "only this tenant's"},
    {"type", FIELD_TEXT, CALL_AT(search.type), .max = TYPE_MAX, .check = type_check,
     .about = "only this type, matched exactly"},
    {"key", FIELD_TEXT, CALL_AT(search.key), .max = KEY_MAX, .about = "only this key"},
    {"state", FIELD_CHOICE, CALL_AT(search.state), .choices = state_names,
     .about =
         "only this state; `awaiting` is for deliveries, `scheduled` and `unmatched` for events"},
    RANGE_FIELDS,
    {"order", FIELD_CHOICE, CALL_AT(order), .choices = order_names,
     .about = "which come first; the newest, if left out"},
    CURSOR_FIELD(ID_EVENT),
    LIMIT_FIELD,
    {0},
};

static void list_events(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_SEARCHER, events_run);
    call_with_query(call_new(request, engine, &kind, NULL), search_fields);
}

static void list_deliveries(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_SEARCHER, deliveries_run);
    call_with_query(call_new(request, engine, &kind, ID_SUBSCRIPTION), search_fields);
}

static void write_attempt(void *context, const struct attempt *attempt)
{
    struct page *page = context;
    page->seen++;
    page->after = (struct attempt){.started_ms = attempt->started_ms,
                                   .subscription = attempt->subscription,
                                   .number = attempt->number};
    if (page->more || !is_visible(&page->call->operation, attempt->subscription))
        return;
    page->more = page->left-- == 0;
    if (page->more)
        return;
    view_attempt(page->out, attempt);
    g_free(page->last);
    page->last = g_strdup_printf("%" PRIx64 "-%" PRIx64 "-%x", attempt->started_ms,
                                 attempt->subscription, attempt->number);
}

static bool parse_attempt_cursor(const char *text, struct attempt *after)
{
    g_auto(GStrv) parts = g_strsplit(text, "-", 4);
    gint64 number = 0;
    bool valid = g_strv_length(parts) == 3 &&
                 g_ascii_string_to_signed(parts[0], 16, 0, INT64_MAX, &after->started_ms, NULL) &&
                 g_ascii_string_to_signed(parts[1], 16, 0, INT64_MAX, &after->subscription, NULL) &&
                 g_ascii_string_to_signed(parts[2], 16, 0, INT_MAX, &number, NULL);
    after->number = (int)number;
    return valid;
}

static void attempts_run(struct operation *operation)
{
    struct call *call = (struct call *)operation;
    struct attempt after = {0};
    g_autoptr(event_t) event = operation_event(operation, call->id, false);
    if (!event)
        return;
    if (call->cursor_text && !parse_attempt_cursor(call->cursor_text, &after)) {
        problem_set(&operation->answer.problem, 422, "cursor", "cursor must be a page's next.");
        return;
    }
    struct page page = {call, answer_start(&operation->answer, 200), .left = call->limit};
    emit_list_open(page.out);
    do {
        page.seen = 0;
        store_visit_attempts(operation->journal.store, event->id, &after, (size_t)call->limit + 1,
                             write_attempt, &page);
        after = page.after;
    } while (!page.more && page.seen > (size_t)call->limit);
    emit_list_close(page.out, page.more ? page.last : NULL);
    g_free(page.last);
}

static const struct field attempts_fields[] = {
    TEXT_CURSOR_FIELD(64),
    LIMIT_FIELD,
    {0},
};

static void list_attempts(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_READER, attempts_run);
    call_with_query(call_new(request, engine, &kind, ID_EVENT), attempts_fields);
}

static void payload_run(struct operation *operation)
{
    g_autoptr(event_t) event = operation_event(operation, ((struct call *)operation)->id, true);
    if (!event || !call_require_payload(operation, event))
        return;
    g_string_append_len(answer_start(&operation->answer, 200), event->payload,
                        (gssize)event->payload_size);
    operation->answer.content_type = g_strdup(event->content_type);
}

static void get_payload(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_READER, payload_run);
    call_with_query(call_new(request, engine, &kind, ID_EVENT), NULL);
}

static struct event *read_comparable(struct operation *operation, int64_t id, const char *field)
{
    struct problem *problem = &operation->answer.problem;
    char text[ID_TEXT_SIZE];
    g_autoptr(event_t) event = operation_event(operation, id, true);
    if (event && call_require_payload(operation, event) &&
        (json_is_valid(event_payload(event)) ||
         problem_set(problem, 422, NULL, "The payload of %s is not JSON, so it has no patch.",
                     id_format(ID_EVENT, id, text))))
        return g_steal_pointer(&event);
    g_strlcpy(problem->field, field, sizeof problem->field);
    return NULL;
}

static void diff_run(struct operation *operation)
{
    const struct call *call = (struct call *)operation;
    g_autoptr(event_t) to = read_comparable(operation, call->id, "");
    g_autoptr(event_t) from = to ? read_comparable(operation, call->cursor, "from") : NULL;
    if (!from)
        return;
    patch_append(answer_start(&operation->answer, 200), event_payload(from), event_payload(to));
    operation->answer.content_type = g_strdup("application/json-patch+json");
}

static const struct field diff_fields[] = {
    {"from", FIELD_ID, CALL_AT(cursor), .flags = FIELD_REQUIRED, .prefix = ID_EVENT,
     .about = "name the event to compare this one with"},
    {0},
};

static void get_diff(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_SEARCHER, diff_run);
    call_with_query(call_new(request, engine, &kind, ID_EVENT), diff_fields);
}

const struct route history_routes[] = {
    {"GET", "/v1/events", list_events, .need = NEED_READ, .open_to = TO_PORTAL,
     TAKES(.query = search_fields)},
    {"GET", "/v1/events/{}/payload", get_payload, .need = NEED_READ, .open_to = TO_PORTAL},
    {"GET", "/v1/events/{}/diff", get_diff, .need = NEED_READ, .open_to = TO_PORTAL,
     TAKES(.query = diff_fields)},
    {"GET", "/v1/events/{}/attempts", list_attempts, .need = NEED_READ, .open_to = TO_PORTAL,
     TAKES(.query = attempts_fields)},
    {"GET", "/v1/subscriptions/{}/deliveries", list_deliveries, .need = NEED_READ,
     .open_to = TO_PORTAL, TAKES(.query = search_fields)},
    {0},
};
