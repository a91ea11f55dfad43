/* libcurl's transfers and their sockets, driven from a loop and belonging to its thread. */
#pragma once

#include "core/loop.h"

#include <curl/curl.h>

struct multi;

/* Called once the handle has been removed. */
typedef void handle_finished(CURL *handle, CURLcode code);

/* With `guarded`, no socket is opened to an address that `allowed_networks` does not allow. */
struct multi *multi_new(struct loop *loop, bool guarded, const GArray *allowed_networks,
                        handle_finished *finished);

/* It must hold no handle, and every pool must have been closed. */
void multi_free(struct multi *multi);

/* Readies a new handle for being added. */
void multi_adopt(struct multi *multi, CURL *handle);

void multi_add(struct multi *multi, CURL *handle);
void multi_remove(struct multi *multi, CURL *handle);

/* The open connections less the transfers. */
int multi_spare_connections(const struct multi *multi);
