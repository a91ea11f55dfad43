/* The browser's pages, which the build makes from admin/web. */
#pragma once

#include "http/page.h"
#include "http/server.h"

/* Generated. It ends with an entry that has no name, and has no other in a build without pages. */
extern const struct page_file page_files[];

extern const struct route page_routes[];
