/* The input is headers, an empty line and a body: a CloudEvent or, with no headers, Svix's message.
 */
#include "tests/fuzz/gateway.h"

void fuzz_publishing(struct span input)
{
    struct span line = take_line(&input);
    g_autoptr(GString) lines =
        g_string_new(line.size ? "POST /v1/events\n" : "POST /api/v1/app/default/msg\n");
    for (; line.size; line = take_line(&input))
        g_string_append_c(g_string_append_len(lines, line.data, (gssize)line.size), '\n');
    gateway_request(span_of_string(lines), input);
    gateway_request(span_of_text("GET /v1/events?limit=1"), span_of_text(""));
}
