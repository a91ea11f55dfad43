#include "delivery/cluster/wire.h"

#include <string.h>

/* Seven bits a byte, lowest first; the top bit says that more follow. */
void wire_put(GString *out, int64_t number)
{
    uint64_t rest = (uint64_t)number;
    for (; rest >= 0x80; rest >>= 7)
        g_string_append_c(out, (char)(rest | 0x80));
    g_string_append_c(out, (char)rest);
}

void wire_put_text(GString *out, const char *text)
{
    size_t size = text ? strlen(text) + 1 : 0;
    wire_put(out, (int64_t)size);
    g_string_append_len(out, text, (gssize)size);
}

int64_t wire_take(struct span *in)
{
    uint64_t number = 0;
    uint8_t byte = 0x80;
    for (int shift = 0; in->size && byte & 0x80 && shift < 64; shift += 7, in->size--) {
        byte = (uint8_t)*in->data++;
        number |= (uint64_t)(byte & 0x7f) << shift;
    }
    return (int64_t)number;
}

const char *wire_take_text(struct span *in)
{
    size_t size = (size_t)wire_take(in);
    if (size == 0 || size > in->size || in->data[size - 1])
        return NULL;
    in->data += size;
    in->size -= size;
    return in->data - size;
}
