#include "delivery/transport/head.h"

#include "core/attributes.h"
#include "delivery/signing.h"
#include "delivery/transport/errand.h"
#include "subscriptions/format.h"
#include "subscriptions/headers.h"

#include <string.h>

static void add_line(GString *text, const char *start, const char *value)
{
    g_string_append(text, start);
    g_string_append_len(text, value, (gssize)strlen(value) + 1);
}

/* Adds the lines from `start` on again, with "svix-" in place of "webhook-". */
static void repeat_for_svix(GString *text, size_t start)
{
    for (size_t end = text->len; start < end;) {
        size_t size = strlen(text->str + start) + 1, skipped = strlen("webhook-");
        g_string_append(text, "svix-");
        g_string_append_len(text, text->str + start + skipped, (gssize)(size - skipped));
        start += size;
    }
}

static void add_signed_lines(GString *text, const struct transfer *transfer, struct span body)
{
    int64_t now_ms = clock_wall_ms();
    char id[ID_TEXT_SIZE], timestamp[INTEGER_TEXT_SIZE];
    bool svix = transfer->subscription->svix_headers;
    const char *prefix = svix ? ID_MESSAGE : ID_EVENT;
    size_t start = text->len;
    add_line(text, "webhook-id: ",
             id_format(transfer->event->members ? ID_BATCH : prefix, transfer->event->id, id));
    add_line(text, "webhook-timestamp: ", integer_format(now_ms / SECOND_MS, timestamp));
    g_string_append(text, "webhook-signature: ");
    signature_append(text, transfer->subscription, id, timestamp, body, now_ms);
    g_string_append_c(text, '\0');
    if (svix)
        repeat_for_svix(text, start);
}

bool head_says_gzip(const struct transfer *transfer)
{
    const struct batching *batching = transfer->subscription->batching;
    return batching && batching->gzip && transfer->event && transfer->event->members;
}

static void add_custom_line(GString *text, const char *line, const struct event *event)
{
    g_autoptr(GString) filled = event && event->members ? g_string_new(line) : NULL;
    if (filled)
        batch_fill_in_id(filled, event);
    add_line(text, filled ? filled->str : line, "");
}

static void add_trace_lines(GString *text, const struct transfer *transfer)
{
    char *const *custom = transfer->subscription->headers;
    g_autofree char *parent = attribute_text(transfer->event, TRACE_PARENT);
    g_autofree char *state = attribute_text(transfer->event, TRACE_STATE);
    if (!trace_parent_is_valid(parent) || headers_find(custom, TRACE_PARENT))
        return;
    add_line(text, TRACE_PARENT ": ", parent);
    if (trace_state_is_valid(state) && !headers_find(custom, TRACE_STATE))
        add_line(text, TRACE_STATE ": ", state);
}

static void add_hmac_line(GString *text, const struct hmac_header *header, struct span body)
{
    g_autofree char *value = hmac_header_value(header, body);
    add_line(g_string_append(text, header->name), ": ", value);
}

/* What every request to the subscriber has, whatever it is for. */
static void add_subscriber_lines(GString *text, const struct transfer *transfer)
{
    const struct subscription *subscription = transfer->subscription;
    if (subscription->target.authorization)
        add_line(text, subscription->target.authorization, "");
    if (transfer->bearer)
        add_line(text, "authorization: Bearer ", transfer->bearer);
    for (char *const *custom = subscription->headers; custom && *custom; custom++)
        add_custom_line(text, *custom, transfer->event);
    /* Versions of the CloudEvents handshake differ on which of these they want. */
    if (subscription->proof.origin && !headers_find(subscription->headers, "origin"))
        add_line(text, "origin: ", subscription->proof.origin);
    if (subscription->proof.origin)
        add_line(text, "webhook-request-origin: ", subscription->proof.origin);
}

static void add_event_lines(GString *text, const struct transfer *transfer, struct span body)
{
    const struct subscription *subscription = transfer->subscription;
    const struct event *event = transfer->event;
    char number[INTEGER_TEXT_SIZE];
    if (!transfer->poll_url && !headers_find(subscription->headers, "content-type"))
        add_line(text, "content-type: ", format_content_type(subscription, event));
    add_signed_lines(text, transfer, body);
    if (subscription->hmac_header.name)
        add_hmac_line(text, &subscription->hmac_header, body);
    if (event->attributes)
        add_trace_lines(text, transfer);
    if (format_is_binary_cloudevent(subscription) && !transfer->poll_url)
        cloudevent_write_headers(event, transfer->collapsed, subscription->headers, text);
    if (event->members)
        add_line(text, "postern-batch-size: ", integer_format(event->members->len, number));
    else
        add_line(text, "postern-event-type: ", event->type);
    if (head_says_gzip(transfer))
        add_line(text, "content-encoding: ", "gzip");
    add_line(text, "postern-attempt: ", integer_format(transfer->attempt, number));
    add_line(text, "postern-hops: ", integer_format(event->hops + 1, number));
    if (transfer->collapsed && !event->members)
        add_line(text, "postern-collapsed: ", integer_format(transfer->collapsed, number));
    if (event->test)
        add_line(text, "postern-test: ", "true");
    if (transfer->completion_url)
        add_line(text, "postern-completion-url: ", transfer->completion_url);
    /* For a body this large, libcurl would otherwise ask first and wait for the answer. */
    if (body.size >= MIB / 2)
        add_line(text, "Expect:", "");
}

static void add_lines(GString *text, const struct transfer *transfer, struct span body)
{
    bool for_subscriber = transfer_is_for_subscriber(transfer);
    if (!for_subscriber || !headers_find(transfer->subscription->headers, "user-agent"))
        add_line(text, "user-agent: ", "Postern");
    if (for_subscriber)
        add_subscriber_lines(text, transfer);
    if (transfer->event)
        add_event_lines(text, transfer, body);
    for (guint i = 0; transfer->errand && i < transfer->errand->headers->len; i++)
        add_line(text, transfer->errand->headers->pdata[i], "");
}

struct curl_slist *head_write(struct head *head, const struct transfer *transfer, struct span body)
{
    if (!head->text)
        *head =
            (struct head){g_string_new(NULL), g_array_new(FALSE, FALSE, sizeof(struct curl_slist))};
    GString *text = g_string_truncate(head->text, 0);
    add_lines(text, transfer, body);

    g_array_set_size(head->list, 0);
    for (char *line = text->str; line < text->str + text->len; line += strlen(line) + 1)
        g_array_append_vals(head->list, &(struct curl_slist){.data = line}, 1);
    struct curl_slist *list = (struct curl_slist *)head->list->data;
    for (guint i = 1; i < head->list->len; i++)
        list[i - 1].next = &list[i];
    return list;
}

void head_clear(struct head *head)
{
    if (!head->text)
        return;
    g_string_free(g_steal_pointer(&head->text), TRUE);
    g_array_unref(head->list);
}
