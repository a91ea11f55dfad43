/* Threads, and the mailboxes through which they pass batches of items to a loop. */
#pragma once

#include "core/loop.h"

#include <pthread.h>

typedef void mail_handler(void *context, void *item);

struct mailbox;

/* Runs `body` on a new, named thread. Failure aborts. */
pthread_t thread_start(const char *name, void (*body)(void *argument), void *argument);

/* Frees the calling thread's caches. Threads from thread_start do so themselves. */
void thread_end(void);

/* The loop's thread calls `handler` for each item, in the order posted. */
struct mailbox *mailbox_new(struct loop *loop, mail_handler *handler, void *context);

/* Takes all of `items`, which are linked by queue_push. Safe on any thread. */
void mailbox_post(struct mailbox *mailbox, GQueue *items);

/* Hands over whatever has arrived, without waiting for the loop. */
void mailbox_drain(struct mailbox *mailbox);

void mailbox_free(struct mailbox *mailbox);
