/* The input is the head of a request. */
#include "tests/fuzz/gateway.h"

void fuzz_routes(struct span input)
{
    gateway_request(input, span_of_text("{}"));
}
