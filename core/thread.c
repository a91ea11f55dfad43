#include "core/thread.h"

#include "core/crypto.h"
#include "core/json.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct start {
    const char *name;
    void (*body)(void *argument);
    void *argument;
};

struct mailbox {
    struct loop *loop;
    mail_handler *handler;
    void *context;
    int bell;
    pthread_mutex_t lock;
    GQueue items;
};

static void *thread_main(void *argument)
{
    g_autofree struct start *start = argument;
    pthread_setname_np(pthread_self(), start->name);
    start->body(start->argument);
    thread_end();
    return NULL;
}

pthread_t thread_start(const char *name, void (*body)(void *argument), void *argument)
{
    struct start start = {name, body, argument};
    pthread_t thread;
    int error = pthread_create(&thread, NULL, thread_main, g_memdup2(&start, sizeof start));
    if (error)
        g_error("cannot start a thread: %s", g_strerror(error));
    return thread;
}

void thread_end(void)
{
    json_thread_end();
    crypto_thread_end();
}

void mailbox_drain(struct mailbox *mailbox)
{
    GQueue items = G_QUEUE_INIT;
    pthread_mutex_lock(&mailbox->lock);
    queue_splice(&items, &mailbox->items);
    pthread_mutex_unlock(&mailbox->lock);

    for (void *item; (item = queue_pop(&items));)
        mailbox->handler(mailbox->context, item);
}

static void on_bell(void *mailbox, int fd G_GNUC_UNUSED, uint32_t events G_GNUC_UNUSED)
{
    mailbox_drain(mailbox);
}

struct mailbox *mailbox_new(struct loop *loop, mail_handler *handler, void *context)
{
    struct mailbox *mailbox = g_new(struct mailbox, 1);
    *mailbox = (struct mailbox){.loop = loop, .handler = handler, .context = context};
    pthread_mutex_init(&mailbox->lock, NULL);
    mailbox->bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (mailbox->bell < 0)
        g_error("eventfd: %s", g_strerror(errno));
    /* Each write to an eventfd is an edge, so it need never be read. */
    loop_watch(loop, mailbox->bell, EPOLLIN | EPOLLET, on_bell, mailbox);
    return mailbox;
}

void mailbox_post(struct mailbox *mailbox, GQueue *items)
{
    pthread_mutex_lock(&mailbox->lock);
    bool ring = !mailbox->items.head && items->head;
    queue_splice(&mailbox->items, items);
    pthread_mutex_unlock(&mailbox->lock);
    if (ring)
        eventfd_write(mailbox->bell, 1);
}

void mailbox_free(struct mailbox *mailbox)
{
    loop_unwatch(mailbox->loop, mailbox->bell);
    close(mailbox->bell);
    pthread_mutex_destroy(&mailbox->lock);
    g_free(mailbox);
}
