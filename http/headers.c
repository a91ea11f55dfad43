#include "http/headers.h"

#include "http/internal.h"

struct walk {
    header_visitor *visit;
    void *context;
    bool going;
};

static enum MHD_Result on_header(void *context, enum MHD_ValueKind kind G_GNUC_UNUSED,
                                 const char *name, const char *value)
{
    struct walk *walk = context;
    walk->going = walk->visit(walk->context, name, value ? value : "");
    return walk->going ? MHD_YES : MHD_NO;
}

bool request_visit_headers(const struct request *request, header_visitor *visit, void *context)
{
    struct walk walk = {visit, context, true};
    MHD_get_connection_values(request->mhd, MHD_HEADER_KIND, on_header, &walk);
    return walk.going;
}
