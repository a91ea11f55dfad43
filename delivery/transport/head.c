#include "delivery/transport/head.h"

#include "delivery/signing.h"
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
    return transfer->event->members && batching && batching->gzip;
}

static const char *content_type_of(const struct transfer *transfer)
{
    if (transfer->event->members)
        return batching_content_type(transfer->subscription->batching);
    return format_is_raw(transfer->subscription) ? transfer->event->content_type
                                                 : "application/json";
}

static void add_custom_line(GString *text, const char *line, const struct event *event)
{
    g_autoptr(GString) filled = event->members ? g_string_new(line) : NULL;
    if (filled)
        batch_fill_in_id(filled, event);
    add_line(text, filled ? filled->str : line, "");
}

static void add_lines(GString *text, const struct transfer *transfer, struct span body)
{
    const struct subscription *subscription = transfer->subscription;
    const struct event *event = transfer->event;
    char number[INTEGER_TEXT_SIZE];
    if (!transfer->poll_url && !headers_find(subscription->headers, "content-type"))
        add_line(text, "content-type: ", content_type_of(transfer));
    if (!headers_find(subscription->headers, "user-agent"))
        add_line(text, "user-agent: ", "Postern");
    add_signed_lines(text, transfer, body);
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
    if (subscription->target.authorization)
        add_line(text, subscription->target.authorization, "");
    for (char *const *custom = subscription->headers; custom && *custom; custom++)
        add_custom_line(text, *custom, event);
    /* For a body this large, libcurl would otherwise ask first and wait for the answer. */
    if (body.size >= MIB / 2)
        add_line(text, "Expect:", "");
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
