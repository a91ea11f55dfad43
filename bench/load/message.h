/* An HTTP/1.1 request or response framed by Content-Length, which is all the contenders send. */
#pragma once

#include "span.h"

/* Every span points into the parsed input. A header that was not sent has NULL data. */
struct message {
    size_t size;         /* head and body */
    struct span subject; /* the first line from its second word on: the path or the status */
    struct span body;
    struct span connection;
    struct span content_length;
    struct span retry_after;
    struct span transfer_encoding;
    struct span webhook_id;
    struct span webhook_signature;
    struct span webhook_timestamp;
};

/*
 * Returns whether the input starts with a whole message. If not, `size` is how large it will be,
 * or 0 while the head is incomplete. Exits on a message it cannot frame.
 */
bool message_parse(struct message *message, struct span input);

bool message_closes_connection(const struct message *message);
