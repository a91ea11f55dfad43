/* The nodes that share this gateway's database. */
#include "admin/admin.h"
#include "core/emit.h"
#include "delivery/cluster/cluster.h"

static void write_node(GString *out, const struct node *node, bool self, int64_t silent_ms)
{
    emit_open(out, NULL, '{');
    emit_text(out, "url", node->url);
    emit_bool(out, "self", self);
    emit_integer(out, "shards", __builtin_popcountll(node->shards));
    emit_bool(out, "leaving", node->leaving);
    emit_integer(out, "silent_ms", silent_ms);
    emit_time(out, "joined_at", id_time_ms(node->id));
    emit_close(out, '}');
}

static void list(struct request *request, void *context)
{
    const struct engine *engine = context;
    const struct cluster *cluster = engine->cluster;
    struct answer answer = {0};
    if (request_query(request, NULL, NULL, &answer.problem)) {
        const struct node alone = {.shards = UINT64_MAX, .url = engine->options.url};
        GString *out = answer_start(&answer, 200);
        emit_list_open(out);
        write_node(out, cluster ? &cluster->self : &alone, true, 0);
        for (guint i = 0; cluster && i < cluster->peers->len; i++) {
            const struct peer *peer = &g_array_index(cluster->peers, struct peer, i);
            write_node(out, &peer->node, false, clock_steady_ms() - peer->heard_ms);
        }
        emit_list_close(out, NULL);
    }
    request_answer(request, &answer);
}

const struct route node_routes[] = {
    {"GET", "/v1/nodes", list, .need = NEED_READ},
    {0},
};
