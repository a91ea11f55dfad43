/*
 * A whole gateway in this process, on loopback. It must never learn of a URL that it could dial, so
 * a target may choose a request's path or its body, but not both.
 */
#pragma once

#include "tests/fuzz/fuzz.h"

/*
 * Sends a request and checks the answer. `lines` is the request line, less its version, and then
 * headers. In them, EVENT and QUEUE stand for the ids of an event and of a pull subscription.
 */
void gateway_request(struct span lines, struct span body);
