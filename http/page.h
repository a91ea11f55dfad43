/* Answering with a file of our own pages, under their content security policy. Server's thread. */
#pragma once

#include "http/request.h"

struct page_file {
    const char *name;
    const char *content_type;
    struct span plain;
    struct span gzipped; /* empty if that would save nothing */
};

enum page_role {
    PAGE_ASSET, /* its name changes with its bytes, so it may be cached for good */
    PAGE_UNFRAMED,
    PAGE_EMBEDDABLE, /* in the server's `embedders` */
};

/* The bytes of `file` are not copied, and must outlive the server. */
void page_answer(struct request *request, const struct page_file *file, enum page_role role);

/* What is wrong with a list of origins for `embedders`, or NULL. */
const char *page_embedders_check(const char *text);
