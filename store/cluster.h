/*
 * What a store that several nodes share offers besides store.h, whose rules apply.
 *
 * The nodes' writers take turns: one transaction at a time holds the database, so ids commit in
 * order and nothing changes under a transaction. Each commit has a position, and may leave news
 * for the other nodes, which their writers find when they next begin.
 */
#pragma once

#include "store/store.h"

/* One run of one process. Its id is its epoch: once its row is gone, it can write no more. */
struct node {
    int64_t id;
    int64_t beat;     /* counts its heartbeats */
    int64_t position; /* it has acted on the news up to here */
    uint64_t shards;  /* a bit for each that it holds */
    bool leaving;
    const char *url;
    struct span report; /* on its lanes */
};

typedef void node_visitor(void *context, const struct node *node);

/* Makes this writer a node's, and returns the id. Its row must be put in the same transaction. */
int64_t store_join(struct store *store);

void store_put_node(struct store *store, const struct node *node);
void store_delete_node(struct store *store, int64_t id);
void store_visit_nodes(struct store *store, node_visitor *visit, void *context);

/* Whether any other node would hear this transaction's news. */
bool store_has_peers(const struct store *store);

/* Append to this to add to the transaction's news. */
GString *store_outgoing_news(struct store *store);

/* What other nodes have left, in order. It grows until the caller empties it. */
GString *store_incoming_news(struct store *store);

/*
 * Between the writer's transactions, begins one that only reads and takes no turn, and so may see
 * what there has been no news of yet. If the last one failed, so does this, and it returns false.
 */
bool store_begin_peeking(struct store *store);

/* Whether all that it read is sound. */
bool store_end_peeking(struct store *store);

/* Of the last commit that this writer made, or found on beginning. */
int64_t store_position(const struct store *store);

/* Drops the news that every node has acted on. */
void store_prune_news(struct store *store);

/*
 * Why what this node holds in memory can no longer be trusted, or NULL. Every transaction fails
 * from then on.
 */
const char *store_fence(const struct store *store);

/* A thread that writes to an eventfd whenever a node other than this one may have left news. */
struct listener *listener_start(const struct store_place *place, int64_t node, int wake);
void listener_stop(struct listener *listener);

/*
 * Copies all that SQLite holds in the place's folder, which the caller has locked, into its empty
 * database, and checks the counts. Either all of it arrives or none.
 */
bool store_take_in(const struct store_place *place,
                   void (*progress)(const char *table, int64_t rows), struct problem *problem);
