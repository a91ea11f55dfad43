/* The table of nodes, and the thread that listens for their news. */
#include "core/thread.h"
#include "store/cluster.h"
#include "store/postgres/postgres.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { RECONNECT_MS = 500, PATIENCE_MS = 5000 };

struct listener {
    struct session session;
    int64_t node;
    int wake, stop;
    pthread_t thread;
};

int64_t store_join(struct store *store)
{
    return postgres_of(store)->node = store_new_id(store);
}

void store_put_node(struct store *store, const struct node *node)
{
    WRITE(store,
          "INSERT INTO nodes VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE"
          " SET beat = ?2, position = ?3, shards = ?4, leaving = ?5, report = ?7",
          INT(node->id), INT(node->beat), INT(node->position), INT((int64_t)node->shards),
          INT(node->leaving), TEXT(node->url), BLOB(node->report));
}

void store_delete_node(struct store *store, int64_t id)
{
    WRITE(store, "DELETE FROM nodes WHERE id = ?", INT(id));
}

void store_visit_nodes(struct store *store, node_visitor *visit, void *context)
{
    ROWS rows = QUERY(store, "SELECT * FROM nodes ORDER BY id");
    while (rows_next(rows))
        visit(context,
              &(struct node){column_integer(rows, 0), column_integer(rows, 1),
                             column_integer(rows, 2), (uint64_t)column_integer(rows, 3),
                             column_integer(rows, 4), column_text(rows, 5), column_span(rows, 6)});
}

static void subscribe(struct session *session)
{
    g_autofree char *listen = g_strdup_printf("LISTEN \"%s\"", session->place->schema);
    session_open(session);
    session_send_once(session, listen, NULL, NULL);
    session_wait(session);
}

static void take_notifications(struct listener *listener)
{
    bool foreign = false;
    if (!PQconsumeInput(listener->session.db))
        session_close(&listener->session);
    for (PGnotify *notice; (notice = PQnotifies(listener->session.db)); PQfreemem(notice))
        foreign |= g_ascii_strtoll(notice->extra, NULL, 10) != listener->node;
    if (foreign)
        eventfd_write(listener->wake, 1);
}

/* What it misses while it is not connected, the next heartbeat finds. */
static void listen_until_stopped(void *argument)
{
    struct listener *listener = argument;
    struct session *session = &listener->session;
    struct pollfd watched[] = {{listener->stop, POLLIN, 0}, {-1, POLLIN, 0}};
    for (int ready = 0; !watched[0].revents;) {
        if (session->db)
            take_notifications(listener);
        else if (ready == 0)
            subscribe(session);
        watched[1].fd = PQsocket(session->db);
        ready = poll(watched, G_N_ELEMENTS(watched), session->db ? -1 : RECONNECT_MS);
    }
    session_close(session);
}

struct listener *listener_start(const struct store_place *place, int64_t node, int wake)
{
    struct listener *listener = g_new(struct listener, 1);
    *listener = (struct listener){
        {place, .patience_ms = PATIENCE_MS}, node, wake, .stop = eventfd(0, EFD_CLOEXEC)};
    listener->thread = thread_start("listener", listen_until_stopped, listener);
    return listener;
}

void listener_stop(struct listener *listener)
{
    eventfd_write(listener->stop, 1);
    pthread_join(listener->thread, NULL);
    close(listener->stop);
    g_free(listener);
}
