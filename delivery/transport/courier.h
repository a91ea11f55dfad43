/* One thread of the transport, with its own loop, resolver and connections. */
#pragma once

#include "core/thread.h"
#include "delivery/transport/transport.h"

struct courier;

/* Finished transfers are posted to `finished`. Returns NULL if the DNS servers are malformed. */
struct courier *courier_start(const struct transport_options *options, struct mailbox *finished);

/* Takes the transfers. */
void courier_post(struct courier *courier, GQueue *transfers);

/* Posts back every transfer it has, ends the thread and frees it. */
void courier_stop(struct courier *courier);
