/*
 * An answer whose body is sent a piece at a time, for as long as its source likes. It holds one
 * piece, so a slow client slows the source; one that takes nothing for the request timeout is cut
 * off. Server's thread.
 */
#pragma once

#include "http/request.h"

/* Embedded in its owner. Neither is called from within the functions below. */
struct stream_source {
    /* The last piece has gone, and another may be written, now or later. */
    void (*drained)(struct stream_source *source);
    /* The client is gone, and the request with it. */
    void (*closed)(struct stream_source *source);
};

/*
 * Answers 200, and takes the first piece. `content_type` must be a constant. Returns false if the
 * client is gone already, and then the request is over.
 */
bool stream_begin(struct request *request, const char *content_type, GString *piece,
                  struct stream_source *source);

/* Takes a piece, which is not empty. Only after `drained`. */
void stream_write(struct request *request, GString *piece);

/* Ends the body after what has been written. The source hears no more, and drops the request. */
void stream_end(struct request *request);
