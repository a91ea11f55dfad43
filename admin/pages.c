#include "admin/pages.h"

#include <string.h>

static void serve_file(struct request *request, const char *name, enum page_role role)
{
    for (const struct page_file *file = page_files; file->name; file++) {
        if (strcmp(file->name, name) == 0) {
            page_answer(request, file, role);
            return;
        }
    }
    struct problem problem = {0};
    problem_set(&problem, 404, NULL,
                page_files->name ? "There is no such file."
                                 : "This Postern was built without its pages (POSTERN_PAGES=OFF).");
    request_refuse(request, &problem);
}

static void dashboard(struct request *request, void *engine G_GNUC_UNUSED)
{
    serve_file(request, "dashboard.html", PAGE_UNFRAMED);
}

static void portal(struct request *request, void *engine G_GNUC_UNUSED)
{
    serve_file(request, "portal.html", PAGE_EMBEDDABLE);
}

static void reference(struct request *request, void *engine G_GNUC_UNUSED)
{
    serve_file(request, "docs.html", PAGE_UNFRAMED);
}

static void asset(struct request *request, void *engine G_GNUC_UNUSED)
{
    g_autofree char *name = g_strconcat("assets/", request_segment(request), NULL);
    serve_file(request, name, PAGE_ASSET);
}

/* The pages hold no data. They fetch it from the API, with the visitor's token. */
const struct route page_routes[] = {
    {"GET", "/", dashboard, .authorize = request_from_anyone},
    {"GET", "/portal", portal, .authorize = request_from_anyone},
    {"GET", "/docs", reference, .authorize = request_from_anyone},
    {"GET", "/assets/{}", asset, .authorize = request_from_anyone},
    {0},
};
