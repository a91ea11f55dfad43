#include "http/page.h"

#include "http/internal.h"

#include <string.h>

/* With no trusted type to be had, no script can turn a string into markup, even by mistake. */
#define POLICY                                                                                     \
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; "   \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; "                                    \
    "require-trusted-types-for 'script'; trusted-types 'none'; frame-ancestors "

#define ORIGIN "https?://(\\*\\.)?[a-z0-9-]+(\\.[a-z0-9-]+)*(:[0-9]{1,5})?/?"

const char *page_embedders_check(const char *text)
{
    return g_regex_match_simple("^" ORIGIN "( *, *" ORIGIN ")*$", text, G_REGEX_CASELESS, 0)
               ? NULL
               : "must be origins with no path, such as https://app.example.com or "
                 "https://*.example.com:8443";
}

static void add_policy(struct request *request, const char *embedders)
{
    g_autofree char *policy = g_strconcat(POLICY, embedders ? embedders : "'none'", NULL);
    request_add_header(request, "Content-Security-Policy", g_strdelimit(policy, ",", ' '));
    request_add_header(request, "Referrer-Policy", "no-referrer");
}

static bool takes_gzip(const struct request *request)
{
    const char *accepted = request_header(request, "Accept-Encoding");
    return accepted && g_regex_match_simple("\\bgzip\\b(?! *; *q=0[.0]* *(,|$))", accepted,
                                            G_REGEX_CASELESS, 0);
}

void page_answer(struct request *request, const struct page_file *file, enum page_role role)
{
    bool gzip = file->gzipped.size && takes_gzip(request);
    struct span body = gzip ? file->gzipped : file->plain;
    if (gzip)
        request_add_header(request, "Content-Encoding", "gzip");
    request_add_header(request, "Vary", "Accept-Encoding");
    request_add_header(request, "Cache-Control",
                       role == PAGE_ASSET ? "max-age=31536000, immutable" : "no-cache");
    add_policy(request, role == PAGE_EMBEDDABLE ? request->server->options.embedders : NULL);

    struct answer answer = {200, .content_type = g_strdup(file->content_type)};
    request->own_page = body;
    request_answer(request, &answer);
}
