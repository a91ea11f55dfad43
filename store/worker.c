#include "store/worker.h"

#include "core/clock.h"
#include "core/thread.h"

enum { BACKGROUND_BUDGET_US = 3000, READ_BUDGET_US = 1000, EARLY_FLUSH_JOBS = 48 };

struct worker {
    /* The loop's thread */
    struct loop *loop;
    struct chore flush;
    GQueue outgoing;
    size_t unfinished;
    pthread_t thread;

    /* Shared */
    struct mailbox *finished;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    GQueue incoming;
    bool stopping;

    /* The worker's thread */
    struct store *store;
    enum store_role role;
    worker_prelude *prelude;
    void *context;
    GQueue foreground;
    GQueue background;
};

/* Waits until there is work. Returns false when it is time to stop. */
static bool await_jobs(struct worker *worker)
{
    bool has_work = worker->foreground.head || worker->background.head;
    pthread_mutex_lock(&worker->lock);
    while (!has_work && !worker->incoming.head && !worker->stopping)
        pthread_cond_wait(&worker->wake, &worker->lock);
    bool stopping = worker->stopping;
    pthread_mutex_unlock(&worker->lock);
    return !stopping;
}

static void take_jobs(struct worker *worker)
{
    GQueue arrived = G_QUEUE_INIT;
    pthread_mutex_lock(&worker->lock);
    queue_splice(&arrived, &worker->incoming);
    pthread_mutex_unlock(&worker->lock);
    for (struct job *job; (job = queue_pop(&arrived));)
        queue_push(job->background ? &worker->background : &worker->foreground, &job->link, job);
}

static void run_jobs(struct worker *worker, GQueue *jobs, int64_t budget_us, GQueue *batch)
{
    int64_t start_us = clock_steady_us();
    for (struct job *job; (job = queue_pop(jobs));) {
        job->run(job, worker->store);
        queue_push(batch, &job->link, job);
        if (budget_us != NEVER && clock_steady_us() - start_us >= budget_us)
            return;
    }
}

static void run_batch(struct worker *worker)
{
    GQueue batch = G_QUEUE_INIT;
    store_begin(worker->store);
    struct job *first = worker->prelude ? worker->prelude(worker->context, worker->store) : NULL;
    /* Only now, since a turn among other nodes may be long in coming. */
    take_jobs(worker);
    /* Pruning goes first, so that new events reuse its pages and each is written only once. */
    run_jobs(worker, &worker->background, BACKGROUND_BUDGET_US, &batch);
    for (GList *link = worker->foreground.head; link && store_takes_hints(worker->store);
         link = link->next) {
        struct job *job = link->data;
        if (job->foresee)
            job->foresee(job, worker->store);
    }
    run_jobs(worker, &worker->foreground, worker->role == STORE_WRITER ? NEVER : READ_BUDGET_US,
             &batch);
    bool committed = store_commit(worker->store);

    for (GList *link = batch.head; link; link = link->next) {
        struct job *job = link->data;
        job->committed = committed;
        if (committed && job->after)
            job->after(job, worker->store);
    }
    if (first) {
        first->after(first, worker->store);
        first->committed = first->unasked = true;
        first->link.data = first;
        g_queue_push_head_link(&batch, &first->link);
    }
    mailbox_post(worker->finished, &batch);
}

static void work(void *argument)
{
    struct worker *worker = argument;
    while (await_jobs(worker)) {
        run_batch(worker);
        if (worker->role == STORE_WRITER)
            store_tend(worker->store);
    }
}

static void finish_job(void *context, void *item)
{
    struct worker *worker = context;
    struct job *job = item;
    worker->unfinished -= !job->unasked;
    job->done(job, job->committed);
}

static void flush(struct chore *chore)
{
    struct worker *worker = OWNER(chore, struct worker, flush);
    pthread_mutex_lock(&worker->lock);
    queue_splice(&worker->incoming, &worker->outgoing);
    pthread_mutex_unlock(&worker->lock);
    pthread_cond_signal(&worker->wake);
}

struct worker *worker_start(struct loop *loop, struct store *store, enum store_role role,
                            worker_prelude *prelude, void *context)
{
    struct worker *worker = g_new(struct worker, 1);
    *worker = (struct worker){.loop = loop,
                              .flush.run = flush,
                              .store = store,
                              .role = role,
                              .prelude = prelude,
                              .context = context};
    worker->finished = mailbox_new(loop, finish_job, worker);
    pthread_mutex_init(&worker->lock, NULL);
    pthread_cond_init(&worker->wake, NULL);
    worker->thread = thread_start(role == STORE_WRITER ? "writer" : "reader", work, worker);
    return worker;
}

void worker_submit(struct worker *worker, struct job *job)
{
    worker->unfinished++;
    queue_push(&worker->outgoing, &job->link, job);
    /* In a long turn of the loop, the worker starts on these while the rest are still being read.
     */
    if (worker->outgoing.length >= EARLY_FLUSH_JOBS)
        flush(&worker->flush);
    else
        chore_queue(worker->loop, &worker->flush);
}

bool worker_is_idle(const struct worker *worker)
{
    return worker->unfinished == 0;
}

void worker_stop(struct worker *worker)
{
    g_assert(worker_is_idle(worker));
    pthread_mutex_lock(&worker->lock);
    worker->stopping = true;
    pthread_mutex_unlock(&worker->lock);
    pthread_cond_signal(&worker->wake);
    pthread_join(worker->thread, NULL);

    store_close(worker->store);
    mailbox_free(worker->finished);
    pthread_cond_destroy(&worker->wake);
    pthread_mutex_destroy(&worker->lock);
    g_free(worker);
}
