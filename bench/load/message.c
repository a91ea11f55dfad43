#include "message.h"

#include "fatal.h"

#include <strings.h>

enum { MAX_HEAD_BYTES = 1 << 16, MAX_BODY_BYTES = 1 << 28 };

static bool is_word(struct span text, const char *word)
{
    return text.data && text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

static void note_header(struct message *message, struct span line)
{
    struct span name = span_cut(&line, ": ");

    if (is_word(name, "connection"))
        message->connection = line;
    else if (is_word(name, "content-length"))
        message->content_length = line;
    else if (is_word(name, "retry-after"))
        message->retry_after = line;
    else if (is_word(name, "transfer-encoding"))
        message->transfer_encoding = line;
    else if (is_word(name, "webhook-id"))
        message->webhook_id = line;
    else if (is_word(name, "webhook-signature"))
        message->webhook_signature = line;
    else if (is_word(name, "webhook-timestamp"))
        message->webhook_timestamp = line;
}

/* Consumes the head, and returns whether all of it was there. */
static bool parse_head(struct message *message, struct span *rest)
{
    message->subject = span_cut(rest, "\r\n");
    span_cut(&message->subject, " ");

    for (;;) {
        struct span line = span_cut(rest, "\r\n");
        if (line.size == 0)
            return line.data != NULL;
        note_header(message, line);
    }
}

bool message_parse(struct message *message, struct span input)
{
    struct span rest = input;

    *message = (struct message){0};
    if (!parse_head(message, &rest)) {
        if (input.size > MAX_HEAD_BYTES)
            fatal("the gateway sent a message head of over %d bytes", MAX_HEAD_BYTES);
        return false;
    }

    int64_t body_size = message->content_length.data ? span_number(message->content_length) : 0;
    if (message->transfer_encoding.data || body_size < 0 || body_size > MAX_BODY_BYTES)
        fatal("the gateway sent a message without a usable Content-Length");

    message->body = (struct span){rest.data, (size_t)body_size};
    message->size = input.size - rest.size + message->body.size;
    return message->size <= input.size;
}

bool message_closes_connection(const struct message *message)
{
    return is_word(message->connection, "close");
}
