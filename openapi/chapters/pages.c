#include "openapi/chapter.h"

static const struct entry entries[] = {
    {"GET /openapi.json", "getDescription", "This description", GIVES(200, "object")},
    {"GET /docs", "getReferencePage", "The API reference", GIVES_TEXT("text/html"),
     .refusals = {404}},
    {"GET /", "getDashboardPage", "The dashboard", GIVES_TEXT("text/html"), .refusals = {404}},
    {"GET /portal", "getPortalPage", "The portal", GIVES_TEXT("text/html"), .refusals = {404}},
    {"GET /assets/{file}", "getAsset", "A file that a page uses",
     .gives = {{200, .bodies = {{"bytes", .media = "*/*"}}}}},
    {0},
};

const struct chapter pages_chapter = {
    "Pages", "These hold no data. A build without pages has only the first", .entries = entries};
