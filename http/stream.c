#include "http/stream.h"

#include "core/units.h"
#include "http/internal.h"

#include <string.h>

enum { BLOCK_BYTES = 16 * KIB };

static ssize_t read_piece(void *context, uint64_t offset G_GNUC_UNUSED, char *block, size_t room)
{
    struct request *request = context;
    struct stream *stream = &request->stream;
    if (stream->piece && stream->sent == stream->piece->len) {
        g_string_free(g_steal_pointer(&stream->piece), TRUE);
        if (stream->source)
            stream->source->drained(stream->source);
    }
    if (!stream->piece && !stream->source)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (!stream->piece) {
        stream->suspended = true;
        request_suspend(request);
        return 0;
    }
    size_t size = MIN(room, stream->piece->len - stream->sent);
    memcpy(block, stream->piece->str + stream->sent, size);
    stream->sent += size;
    request_expect_progress(request);
    return (ssize_t)size;
}

struct MHD_Response *stream_response(struct request *request)
{
    /* libmicrohttpd 0.9.75 would end the answer to a HEAD with a last chunk. */
    uint64_t size = request->head_only ? 0 : MHD_SIZE_UNKNOWN;
    struct MHD_Response *response =
        MHD_create_response_from_callback(size, BLOCK_BYTES, read_piece, request, NULL);
    MHD_add_response_header(response, "Content-Type", request->stream.content_type);
    /* Or nginx would hold the pieces back. */
    MHD_add_response_header(response, "X-Accel-Buffering", "no");
    return response;
}

void stream_clear(struct stream *stream)
{
    if (stream->piece)
        g_string_free(stream->piece, TRUE);
    if (stream->source)
        stream->source->closed(stream->source);
}

bool stream_begin(struct request *request, const char *content_type, GString *piece,
                  struct stream_source *source)
{
    bool present = request->connection != NULL;
    request->stream = (struct stream){content_type, present ? source : NULL, .piece = piece};
    request_answer(request, &(struct answer){.status = 200});
    return present;
}

static void wake(struct request *request)
{
    if (request->stream.suspended)
        request_resume(request);
    request->stream.suspended = false;
}

void stream_write(struct request *request, GString *piece)
{
    g_assert(!request->stream.piece && piece->len);
    guard_review(request->connection);
    request->stream.piece = piece;
    request->stream.sent = 0;
    wake(request);
}

void stream_end(struct request *request)
{
    request->stream.source = NULL;
    wake(request);
}
