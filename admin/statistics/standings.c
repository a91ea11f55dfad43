/*
 * How each subscription is doing: one, or a list. A list has first the subscriptions that stand
 * out, sorted, and then the rest by id, so that a page of a long list does not read all of it.
 */
#include "admin/admin.h"
#include "admin/statistics/survey.h"
#include "core/emit.h"
#include "delivery/cluster/reports.h"

#include <inttypes.h>

enum order { ORDER_CREATED, ORDER_WORST };
static const char *const order_names[] = {"created", "worst", NULL};
static const char *const health_names[] = {CONDITION_NAMES, "any", NULL};

/* A place in the list. All but the id are zero for those that do not stand out. */
struct rank {
    int64_t condition, backlog, failed, id;
};

struct listing {
    struct survey survey;
    enum condition condition; /* CONDITIONS for any */
    struct rank after;

    GArray *standings;        /* of the page */
    GPtrArray *subscriptions; /* the same */
    char *next;
};

static void write_stats(GString *out, const char *name, const struct engine *engine,
                        const struct subscription *subscription, const struct standing *standing)
{
    struct lane_status status = reports_status(lane_find(engine, subscription->id));
    enum condition holding = condition_holding(engine, subscription);
    enum condition condition = condition_of(engine, subscription);

    int64_t failing_since_ms =
        subscription->failing_since_ms ? subscription->failing_since_ms : status.failing_since_ms;
    emit_open(out, name, '{');
    standing_emit(standing, out);
    emit_text(out, "health", condition_names[condition]);
    emit_integer(out, "in_flight", status.in_flight);
    emit_integer(out, "concurrency", status.concurrency);
    emit_integer(out, "consumers", status.consumers);
    emit_text(out, "held", holding ? condition_names[holding] : NULL);
    emit_time(out, "held_until", status.held_until_ms);
    emit_time(out, "failing_since", failing_since_ms);
    emit_text(out, "last_error",
              failing_since_ms || status.held_until_ms
                  ? sick_list_error(engine->monitor->sick_list, subscription->id)
                  : NULL);
    emit_close(out, '}');
}

struct single {
    struct call call;
    struct subscription *subscription;
    struct standing standing;
};

static void single_run(struct operation *operation)
{
    struct single *single = (struct single *)operation;
    single->subscription = operation_subscription(operation, single->call.id);
    if (!single->subscription)
        return;
    single->standing.tally = store_count_deliveries(operation->journal.store, single->call.id);
    standings_find_oldest(operation->journal.store, &single->standing, 1);
}

static void single_done(struct operation *operation, bool committed)
{
    struct single *single = (struct single *)operation;
    g_autoptr(subscription_t) subscription = single->subscription;
    if (committed && subscription)
        write_stats(answer_start(&operation->answer, 200), NULL, operation->engine, subscription,
                    &single->standing);
}

static void get_one(struct request *request, void *engine)
{
    static const struct operation_kind kind = {sizeof(struct single), ON_SEARCHER, single_run,
                                               .done = single_done, .clear = call_clear};
    call_with_query(call_new(request, engine, &kind, ID_SUBSCRIPTION), NULL);
}

static struct rank rank_of(const struct listing *listing, const struct standing *standing)
{
    const struct tally *tally = &standing->tally;
    if (listing->survey.call.order == ORDER_CREATED)
        return (struct rank){.id = tally->subscription};
    return (struct rank){standing->condition, tally_backlog(tally), tally->failed,
                         tally->subscription};
}

static int compare_ranks(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    int order = compare_ids(&b->condition, &a->condition);
    order = order ? order : compare_ids(&b->backlog, &a->backlog);
    order = order ? order : compare_ids(&b->failed, &a->failed);
    return order ? order : compare_ids(&a->id, &b->id);
}

static bool stands_out(struct rank rank)
{
    return rank.condition || rank.backlog || rank.failed;
}

static bool is_wanted(const struct listing *listing, const struct standing *standing)
{
    struct rank rank = rank_of(listing, standing);
    return (listing->condition == CONDITIONS || listing->condition == standing->condition) &&
           (!listing->after.id || compare_ranks(&listing->after, &rank) < 0);
}

/* Returns false once the page is full and has been given its cursor. */
static bool add_to_page(struct listing *listing, const struct standing *standing)
{
    const struct call *call = &listing->survey.call;
    GArray *page = listing->standings;
    g_autoptr(subscription_t) subscription =
        registry_get(call->operation.journal.registry, standing->tally.subscription);
    if (!subscription)
        return true;
    if (page->len == call->limit) {
        struct rank last = rank_of(listing, &g_array_index(page, struct standing, page->len - 1));
        listing->next = g_strdup_printf("%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64,
                                        last.condition, last.backlog, last.failed, last.id);
        return false;
    }
    g_array_append_vals(page, standing, 1);
    g_ptr_array_add(listing->subscriptions, g_steal_pointer(&subscription));
    return true;
}

static bool wants_only_unwell(const struct listing *listing)
{
    return listing->condition != CONDITIONS && listing->condition != CONDITION_HEALTHY;
}

/* The ids of all that may stand out, with some more than once. */
static GArray *notable_ids(const struct listing *listing)
{
    const struct survey *survey = &listing->survey;
    if (survey->call.search.tenant && !wants_only_unwell(listing))
        return survey_ids(survey, 0, INT_MAX);
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (guint i = 0; i < survey->diagnoses->len; i++)
        g_array_append_val(ids, g_array_index(survey->diagnoses, struct diagnosis, i).subscription);
    g_autoptr(GArray) tallies = wants_only_unwell(listing) ? NULL : tallies_list(survey->tallies);
    for (guint i = 0; tallies && i < tallies->len; i++) {
        const struct tally *tally = &g_array_index(tallies, struct tally, i);
        if (tally_backlog(tally) || tally->failed)
            g_array_append_val(ids, tally->subscription);
    }
    return ids;
}

static bool list_notable(struct listing *listing)
{
    g_autoptr(GArray) ids = notable_ids(listing);
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(struct rank));
    for (guint i = 0; i < ids->len; i++) {
        struct standing standing =
            survey_standing(&listing->survey, g_array_index(ids, int64_t, i));
        struct rank rank = rank_of(listing, &standing);
        if (is_wanted(listing, &standing) && (stands_out(rank) || wants_only_unwell(listing)))
            g_array_append_val(ranks, rank);
    }
    g_array_sort(ranks, compare_ranks);
    const struct rank *sorted = (const struct rank *)ranks->data;
    for (guint i = 0; i < ranks->len; i++) {
        struct standing standing = survey_standing(&listing->survey, sorted[i].id);
        if ((i == 0 || sorted[i].id != sorted[i - 1].id) && !add_to_page(listing, &standing))
            return false;
    }
    return true;
}

static void list_rest(struct listing *listing)
{
    size_t stride = (size_t)listing->survey.call.limit + 1;
    for (int64_t after = stands_out(listing->after) ? 0 : listing->after.id;; stride *= 2) {
        g_autoptr(GArray) ids = survey_ids(&listing->survey, after, stride);
        for (guint i = 0; i < ids->len; i++) {
            after = g_array_index(ids, int64_t, i);
            struct standing standing = survey_standing(&listing->survey, after);
            if (is_wanted(listing, &standing) && !stands_out(rank_of(listing, &standing)) &&
                !add_to_page(listing, &standing))
                return;
        }
        if (ids->len < stride)
            return;
    }
}

static bool parse_cursor(const char *text, struct rank *rank)
{
    int64_t *const members[] = {&rank->condition, &rank->backlog, &rank->failed, &rank->id};
    g_auto(GStrv) parts = g_strsplit(text, "-", -1);
    bool valid = g_strv_length(parts) == G_N_ELEMENTS(members);
    for (size_t i = 0; valid && i < G_N_ELEMENTS(members); i++)
        valid = g_ascii_string_to_signed(parts[i], 16, 0, INT64_MAX, members[i], NULL);
    return valid;
}

static void drop_subscription(void *subscription)
{
    subscription_unref(subscription);
}

static void listing_run(struct operation *operation)
{
    struct listing *listing = (struct listing *)operation;
    const struct call *call = &listing->survey.call;
    if (call->cursor_text && !parse_cursor(call->cursor_text, &listing->after)) {
        problem_set(&operation->answer.problem, 422, "cursor", "cursor must be a page's next.");
        return;
    }
    listing->standings = g_array_new(FALSE, FALSE, sizeof(struct standing));
    listing->subscriptions = g_ptr_array_new_with_free_func(drop_subscription);
    survey_prepare(&listing->survey);
    if (wants_only_unwell(listing))
        list_notable(listing);
    else if (call->order == ORDER_CREATED || list_notable(listing))
        list_rest(listing);
    standings_find_oldest(operation->journal.store, (struct standing *)listing->standings->data,
                          listing->standings->len);
}

static void listing_done(struct operation *operation, bool committed)
{
    struct listing *listing = (struct listing *)operation;
    g_autoptr(GArray) standings = listing->standings;
    g_autoptr(GPtrArray) subscriptions = listing->subscriptions;
    g_autofree char *next = listing->next;
    if (!committed || !standings)
        return;
    GString *out = answer_start(&operation->answer, 200);
    emit_list_open(out);
    for (guint i = 0; i < standings->len; i++) {
        emit_open(out, NULL, '{');
        subscription_emit(subscriptions->pdata[i], out);
        write_stats(out, "stats", operation->engine, subscriptions->pdata[i],
                    &g_array_index(standings, struct standing, i));
        emit_close(out, '}');
    }
    emit_list_close(out, next);
}

static const struct field list_fields[] = {
    TENANT_FIELD,
    {"order", FIELD_CHOICE, CALL_AT(order), .choices = order_names,
     .about = "oldest first, as when left out, or those in most trouble first"},
    {"health", FIELD_CHOICE, offsetof(struct listing, condition), "any", .choices = health_names,
     .about = "only those in this condition"},
    TEXT_CURSOR_FIELD(80),
    LIMIT_FIELD,
    {0},
};

static void list(struct request *request, void *engine)
{

    static const struct operation_kind kind = {sizeof(struct listing), ON_SEARCHER, listing_run,
                                               .done = listing_done, .clear = survey_clear};
    survey_start(request, engine, &kind, list_fields);
}

const struct route standing_routes[] = {
    {"GET", "/v1/stats/subscriptions", list, .need = NEED_READ, .open_to = TO_PORTAL,
     TAKES(.query = list_fields)},
    {"GET", "/v1/subscriptions/{}/stats", get_one, .need = NEED_READ, .open_to = TO_PORTAL},
    {0},
};
