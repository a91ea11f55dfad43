/*
 * Serving the feed, as a long poll or as a stream. A reader holds only its place in the log: each
 * page is a short read of its own, and the next is not read until the last has been sent.
 */
#include "delivery/operation.h"
#include "delivery/watch.h"
#include "gateway/feed/page.h"
#include "gateway/gateway.h"
#include "http/stream.h"

/* A poll may search this long past its wait, rather than answer with an empty page. */
enum { SEARCH_MS = 5000 };

enum { HANGUP_CHECK_MS = 5000 };

struct reader {
    struct engine *engine;
    struct request *request; /* NULL once a stream's client is gone */
    struct feed_query query;
    struct watcher watcher;
    struct timer timer;
    int64_t deadline_ms;
    bool reading;
    bool behind; /* the log may have events past the cursor */

    struct stream_source source;
    bool streaming;
    bool sending;
    bool heartbeat_due;
    int64_t told; /* the cursor that the client would resume from */
};

struct reading {
    struct operation operation;
    struct reader *reader;
    struct feed_page page;
};

static void start_reading(struct reader *reader);

static void reader_free(struct reader *reader)
{
    timer_stop(&reader->timer);
    watch_stop(reader->engine, &reader->watcher);
    feed_query_clear(&reader->query);
    g_free(reader);
}

/* Long polls */

static void poll_continue(struct reader *reader)
{
    int64_t left_ms = reader->deadline_ms - clock_steady_ms();
    if (reader->behind || left_ms <= 0)
        start_reading(reader);
    else if (!reader->timer.place)
        timer_after(reader->engine->loop, &reader->timer, MIN(left_ms, HANGUP_CHECK_MS));
}

static void poll_on_timer(struct timer *timer)
{
    struct reader *reader = OWNER(timer, struct reader, timer);
    if (request_is_gone(reader->request))
        reader->deadline_ms = 0;
    poll_continue(reader);
}

static void poll_take_page(struct reader *reader, struct operation *operation,
                           const struct feed_page *page)
{
    if (!page->last && !reader->engine->stopping &&
        clock_steady_ms() < reader->deadline_ms + (page->more ? SEARCH_MS : 0)) {
        operation->reply = NULL;
        poll_continue(reader);
        return;
    }
    if (reader->query.format == FEED_LINES) {
        char id[ID_TEXT_SIZE];
        operation->answer.content_type = g_strdup(FEED_LINES_TYPE);
        request_add_header(reader->request, "Postern-Next", id_format(ID_EVENT, page->next, id));
        request_add_header(reader->request, "Postern-More", page->more ? "true" : "false");
        request_add_header(reader->request, "Postern-Newest",
                           id_format(ID_EVENT, page->newest, id));
    }
    reader_free(reader);
}

/* Streams */

static void stream_send(struct reader *reader, GString *piece)
{
    reader->sending = true;
    reader->heartbeat_due = false;
    stream_write(reader->request, piece);
}

/* It carries the cursor, or a client whose filter lets little through would fall behind retention.
 */
static void send_heartbeat(struct reader *reader)
{
    GString *piece = g_string_new(": heartbeat\n");
    if (reader->told != reader->query.cursor)
        feed_append_position(piece, reader->told = reader->query.cursor);
    stream_send(reader, g_string_append_c(piece, '\n'));
}

static void stream_finish(struct reader *reader)
{
    stream_end(reader->request);
    reader_free(reader);
}

/* It may free the reader. */
static void stream_continue(struct reader *reader)
{
    if (reader->reading || reader->sending)
        return;
    if (reader->engine->stopping) {
        send_heartbeat(reader);
        stream_finish(reader);
    } else if (reader->heartbeat_due) {
        send_heartbeat(reader);
    } else if (reader->behind) {
        start_reading(reader);
    }
}

static void stream_on_timer(struct timer *timer)
{
    struct reader *reader = OWNER(timer, struct reader, timer);
    timer_after(reader->engine->loop, timer, reader->query.heartbeat_ms);
    reader->heartbeat_due = true;
    if (!reader->reading && !reader->sending && request_is_gone(reader->request))
        stream_finish(reader);
    else
        stream_continue(reader);
}

static void on_drained(struct stream_source *source)
{
    struct reader *reader = OWNER(source, struct reader, source);
    reader->sending = false;
    stream_continue(reader);
}

static void on_closed(struct stream_source *source)
{
    struct reader *reader = OWNER(source, struct reader, source);
    reader->request = NULL;
    if (!reader->reading)
        reader_free(reader);
}

static void stream_open(struct reader *reader, GString *piece)
{
    reader->streaming = reader->sending = true;
    timer_after(reader->engine->loop, &reader->timer, reader->query.heartbeat_ms);
    g_string_prepend(piece, "retry: 1000\n\n");
    if (!stream_begin(reader->request, FEED_STREAM_TYPE, piece, &reader->source))
        reader_free(reader);
}

static void stream_take_page(struct reader *reader, struct operation *operation,
                             const struct feed_page *page)
{
    operation->reply = NULL;
    if (page->last)
        reader->told = page->last;
    if (!reader->streaming)
        stream_open(reader, g_steal_pointer(&operation->answer.body));
    else if (page->last)
        stream_send(reader, g_steal_pointer(&operation->answer.body));
    else
        stream_continue(reader);
}

static void stream_fail(struct reader *reader, const struct problem *problem)
{
    GString *piece = g_string_new("event: problem\ndata: ");
    problem_append(piece, problem);
    stream_send(reader, g_string_append(piece, "\n\n"));
    stream_finish(reader);
}

/* Both */

static void reading_run(struct operation *operation)
{
    struct reading *reading = (struct reading *)operation;
    reading->page =
        feed_page_read(operation->journal.store, &reading->reader->query, &operation->answer);
}

static void reading_done(struct operation *operation, bool committed G_GNUC_UNUSED)
{
    const struct reading *reading = (struct reading *)operation;
    const struct problem *problem = &operation->answer.problem;
    struct reader *reader = reading->reader;
    reader->reading = false;
    reader->behind |= reading->page.more;
    reader->query.cursor = reading->page.next;

    if (!reader->request || (problem->status && !reader->streaming))
        reader_free(reader);
    else if (problem->status)
        stream_fail(reader, problem);
    else if (reader->query.format == FEED_STREAM)
        stream_take_page(reader, operation, &reading->page);
    else
        poll_take_page(reader, operation, &reading->page);
}

static void start_reading(struct reader *reader)
{
    static const struct operation_kind kind = {sizeof(struct reading), ON_SEARCHER, reading_run,
                                               .done = reading_done};
    if (reader->reading || reader->sending)
        return;
    struct reading *reading = operation_new(
        reader->engine, &kind, reader->streaming ? NULL : request_answer, reader->request);
    reading->reader = reader;
    reader->reading = true;
    reader->behind = false;
    operation_submit(&reading->operation);
}

static void on_published(struct watcher *watcher)
{
    struct reader *reader = OWNER(watcher, struct reader, watcher);
    reader->behind = true;
    start_reading(reader);
}

static void get_feed(struct request *request, void *engine)
{
    struct reader *reader = g_new(struct reader, 1);
    *reader = (struct reader){engine, request, .watcher = {on_published, .event = WATCH_LOG},
                              .source = {on_drained, on_closed}};
    /* Before the first read, so that no event can slip in between. */
    watch_start(engine, &reader->watcher);

    struct problem problem = {0};
    if (!feed_query_read(&reader->query, request, &problem)) {
        reader_free(reader);
        request_refuse(request, &problem);
        return;
    }
    reader->timer.fire = reader->query.format == FEED_STREAM ? stream_on_timer : poll_on_timer;
    reader->deadline_ms = clock_steady_ms() + reader->query.wait_ms;
    reader->told = reader->query.cursor;
    request_add_header(request, "Cache-Control", "no-store");
    start_reading(reader);
}

const struct route feed_routes[] = {
    {"GET", "/v1/feed", get_feed, .need = NEED_READ, .open_to = TO_TENANT,
     TAKES(.query = feed_query_fields)},
    {0},
};
