/* What every store must do. It runs on SQLite, or on the PostgreSQL that TEST_DATABASE names. */
#include "store/audit.h"
#include "tests/unit/check.h"

#include <glib/gstdio.h>

enum { EVENTS = 700, SUBSCRIPTIONS = 3, TRANSACTIONS = 120, NAMES = 4 };

struct fixture {
    struct store_place place;
    struct store *writer, *reader;
    GRand *random;

    /* The model. A deleted event is NULL, and a delivery that does not exist has no event. */
    struct event *events[EVENTS];
    struct delivery deliveries[EVENTS][SUBSCRIPTIONS + 1];
    int count;
};

static int below(const struct fixture *fixture, int end)
{
    return g_rand_int_range(fixture->random, 0, end);
}

static void open_stores(struct fixture *fixture)
{
    struct problem problem = {0};
    fixture->writer = store_open(&fixture->place, STORE_WRITER, &problem);
    fixture->reader = store_open(&fixture->place, STORE_READER, &problem);
    assert_string_equal(problem.detail, "");
}

static void close_stores(const struct fixture *fixture)
{
    store_close(fixture->reader);
    store_close(fixture->writer);
}

static int set_up(void **state)
{
    static unsigned seed;
    struct fixture *fixture = *state = g_new0(struct fixture, 1);
    fixture->place =
        (struct store_place){g_dir_make_tmp("store-XXXXXX", NULL), g_getenv("TEST_DATABASE"),
                             .schema = g_strdup_printf("suite_%u", ++seed)};
    fixture->random = g_rand_new_with_seed(seed);
    open_stores(fixture);
    return 0;
}

static int tear_down(void **state)
{
    g_autofree struct fixture *fixture = *state;
    close_stores(fixture);
    g_autofree char *folder = (char *)fixture->place.folder;
    g_autofree char *file = g_build_filename(folder, "postern.db", NULL);
    g_remove(file);
    g_free((char *)fixture->place.schema);
    g_rand_free(fixture->random);
    for (int i = 0; i < fixture->count; i++)
        g_clear_pointer(&fixture->events[i], event_unref);
    return g_rmdir(folder);
}

static struct event *add_event(struct fixture *fixture)
{
    static const int sizes[] = {0, 1, 100, 100, 100, 3000, 20000};
    struct event *event = event_new();
    event->created_ms = clock_wall_ms();
    event->deliver_ms = below(fixture, 8) ? 0 : event->created_ms + HOUR_MS;
    event->priority = (enum priority)below(fixture, 3);
    event->tenant = g_strdup_printf("tenant%d", below(fixture, NAMES));
    event->type = g_strdup_printf("type%d", below(fixture, NAMES));
    event->key = below(fixture, 2) ? g_strdup_printf("é\xff%d", below(fixture, NAMES)) : NULL;
    event->idempotency_key = g_strdup_printf("once%d", fixture->count);
    event->content_type = g_strdup("application/octet-stream");
    size_t size = (size_t)sizes[below(fixture, G_N_ELEMENTS(sizes))];
    g_autofree char *payload = g_malloc(size + 1);
    for (size_t i = 0; i < size; i++)
        payload[i] = (char)(i * (size_t)fixture->count);
    event_set_payload(event, (struct span){payload, size});
    event->routes = g_new(int64_t, SUBSCRIPTIONS);
    for (int subscription = 1; subscription <= SUBSCRIPTIONS; subscription++)
        if (below(fixture, 3))
            event->routes[event->route_count++] = subscription;

    store_add_event(fixture->writer, event);
    for (size_t i = 0; i < event->route_count; i++) {
        struct delivery *delivery = &fixture->deliveries[fixture->count][event->routes[i]];
        *delivery = delivery_initial(event, event->routes[i]);
        assert_true(store_put_delivery(fixture->writer, NULL, delivery, &(struct remarks){0}));
    }
    return fixture->events[fixture->count++] = event;
}

static void change_delivery(struct fixture *fixture, struct delivery *delivery, enum phase phase)
{
    struct delivery before = *delivery;
    delivery->version++;
    delivery->attempts++;
    delivery->phase = phase;
    delivery->due_ms = phase == PHASE_DELAYED ? 1 + below(fixture, 50) : 0;
    delivery->deadline_ms = phase == PHASE_AWAITING ? 1 + below(fixture, 50) : 0;
    assert_true(store_put_delivery(fixture->writer, &before, delivery, &(struct remarks){0}));
    /* The same change again is one from a version that is gone. */
    if (!delivery_is_final(&before))
        assert_false(store_put_delivery(fixture->writer, &before, delivery, &(struct remarks){0}));
}

static void delete_event(struct fixture *fixture, int index)
{
    for (int subscription = 1; subscription <= SUBSCRIPTIONS; subscription++) {
        struct delivery *delivery = &fixture->deliveries[index][subscription];
        if (delivery->event && !delivery_is_final(delivery))
            change_delivery(fixture, delivery, PHASE_CANCELLED);
        *delivery = (struct delivery){0};
    }
    store_delete_events(fixture->writer, fixture->events[index]->id, fixture->events[index]->id);
    g_clear_pointer(&fixture->events[index], event_unref);
}

static void take_step(struct fixture *fixture)
{
    static const enum phase phases[] = {PHASE_READY,     PHASE_DELAYED, PHASE_AWAITING,
                                        PHASE_COMPLETED, PHASE_FAILED,  PHASE_CANCELLED};
    if (fixture->count < EVENTS && (!fixture->count || !below(fixture, 3))) {
        add_event(fixture);
        return;
    }
    /* Mostly among the newest, which have no rows yet. */
    int index = fixture->count - 1 - below(fixture, 1 + below(fixture, fixture->count));
    struct delivery *delivery = &fixture->deliveries[index][1 + below(fixture, SUBSCRIPTIONS)];
    if (fixture->events[index] && !below(fixture, 20))
        delete_event(fixture, index);
    else if (delivery->event)
        change_delivery(fixture, delivery, phases[below(fixture, G_N_ELEMENTS(phases))]);
}

static void assert_event(const struct fixture *fixture, struct store *store, int index)
{
    const struct event *event = fixture->events[index];
    if (!event)
        return;
    g_autoptr(event_t) found = store_get_event(store, event->id, true);
    assert_true(found && g_strcmp0(found->key, event->key) == 0);
    assert_int_equal(found->payload_size, event->payload_size);
    assert_memory_equal(found->payload, event->payload, event->payload_size);
    if (store == fixture->writer) {
        g_autoptr(event_t) keyed =
            store_find_keyed_event(store, event->tenant, event->idempotency_key, 0);
        assert_true(keyed && keyed->id == event->id);
        assert_null(store_find_keyed_event(store, "another", event->idempotency_key, 0));
    }

    for (int subscription = 1; subscription <= SUBSCRIPTIONS; subscription++) {
        const struct delivery *expected = &fixture->deliveries[index][subscription];
        struct delivery delivery = {0};
        assert_true(store_get_delivery(store, event->id, subscription, &delivery) ==
                    (expected->event != 0));
        assert_true(delivery.version == expected->version && delivery.phase == expected->phase &&
                    delivery.due_ms == expected->due_ms);
    }
}

static void assert_tally(const struct fixture *fixture, struct store *store, int subscription)
{
    int64_t counts[STATE_AWAITING + 1] = {0};
    for (int i = 0; i < fixture->count; i++)
        if (fixture->deliveries[i][subscription].event)
            counts[delivery_state(&fixture->deliveries[i][subscription])]++;
    struct tally tally = store_count_deliveries(store, subscription);
    assert_int_equal(tally.pending, counts[STATE_PENDING]);
    assert_int_equal(tally.awaiting, counts[STATE_AWAITING]);
    assert_int_equal(tally.completed, counts[STATE_COMPLETED]);
    assert_int_equal(tally.failed, counts[STATE_FAILED]);
}

static int compare_places(const void *a, const void *b)
{
    const struct place *first = a, *second = b;
    return first->position != second->position ? compare_ids(&first->position, &second->position)
                                               : compare_ids(&first->event, &second->event);
}

static size_t list_queue(const struct fixture *fixture, int subscription, enum queue queue,
                         struct place *rows)
{
    size_t count = 0;
    for (int i = 0; i < fixture->count; i++) {
        const struct delivery *delivery = &fixture->deliveries[i][subscription];
        struct place places[PLACES_MAX];
        for (size_t j = delivery->event ? delivery_places(delivery, places) : 0; j--;)
            if (places[j].queue == queue)
                rows[count++] = places[j];
    }
    qsort(rows, count, sizeof *rows, compare_places);
    return count;
}

static void assert_queue(const struct fixture *fixture, int subscription, enum queue queue)
{
    struct place expected[EVENTS], found[EVENTS];
    size_t count = list_queue(fixture, subscription, queue, expected);
    assert_int_equal(store_read_queue(fixture->writer, subscription, (struct place){.queue = queue},
                                      false, found, EVENTS),
                     count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(compare_places(&found[i], &expected[i]), 0);
}

static bool meets(const struct fixture *fixture, int index, const struct search *search)
{
    const struct event *event = fixture->events[index];
    const struct delivery *delivery = &fixture->deliveries[index][search->subscription];
    return event && (!search->tenant || strcmp(search->tenant, event->tenant) == 0) &&
           (!search->type || strcmp(search->type, event->type) == 0) &&
           (!search->subscription ||
            (delivery->event && (!search->state || delivery_state(delivery) == search->state)));
}

static void assert_search(const struct fixture *fixture)
{
    struct search search = {
        below(fixture, 2) ? "tenant1" : NULL, below(fixture, 2) ? "type2" : NULL,
        .subscription = below(fixture, SUBSCRIPTIONS + 1), .oldest_first = below(fixture, 2)};
    search.state = search.subscription ? (enum state)below(fixture, STATE_AWAITING + 1) : STATE_ANY;
    int64_t ids[EVENTS + 1] = {0};
    size_t count = 0, next = 0;
    for (size_t page = 50; page == 50; count += page)
        page = store_find_candidates(fixture->reader, &search, count ? ids[count - 1] : 0,
                                     ids + count, MIN(50, EVENTS - count));
    for (int i = 0; i < fixture->count; i++) {
        int index = search.oldest_first ? i : fixture->count - 1 - i;
        if (!meets(fixture, index, &search))
            continue;
        while (next < count && ids[next] != fixture->events[index]->id)
            next++;
        assert_true(next < count);
    }
}

static void assert_head(void *context, int64_t subscription, struct place head)
{
    struct place expected[EVENTS];
    assert_true(list_queue(context, (int)subscription, head.queue, expected) > 0);
    assert_int_equal(compare_places(&head, &expected[0]), 0);
}

static void run_transaction(struct fixture *fixture)
{
    store_begin(fixture->writer);
    for (int steps = 1 + below(fixture, 30); steps > 0; steps--) {
        take_step(fixture);
        if (!below(fixture, 10))
            assert_event(fixture, fixture->writer, below(fixture, fixture->count));
    }
    if (!below(fixture, 8)) {
        assert_queue(fixture, 1 + below(fixture, SUBSCRIPTIONS),
                     (enum queue)below(fixture, QUEUE_CHAIN));
        store_visit_queue_heads(fixture->writer, assert_head, fixture);
    }
    assert_true(store_commit(fixture->writer));
}

static void it_agrees_with_a_model_through_changes_and_reopening(void **state)
{
    struct fixture *fixture = *state;
    for (int i = 0; i < TRANSACTIONS; i++) {
        run_transaction(fixture);
        if (!below(fixture, 25)) {
            close_stores(fixture);
            open_stores(fixture);
        }
        store_begin(fixture->reader);
        assert_event(fixture, fixture->reader, below(fixture, fixture->count));
        assert_tally(fixture, fixture->reader, 1 + below(fixture, SUBSCRIPTIONS));
        assert_search(fixture);
        assert_true(store_commit(fixture->reader));
    }
    store_begin(fixture->reader);
    assert_true(store_audit(fixture->reader, "It", &(struct inventory){0}, &(struct problem){0}));
    assert_true(store_commit(fixture->reader));
}

static bool is_visible(const struct fixture *fixture, int64_t id)
{
    g_autoptr(event_t) event = store_get_event(fixture->reader, id, false);
    return event != NULL;
}

static void a_reader_sees_one_moment_and_only_what_is_committed(void **state)
{
    struct fixture *fixture = *state;
    store_begin(fixture->writer);
    int64_t first = add_event(fixture)->id, second = add_event(fixture)->id;
    assert_event(fixture, fixture->writer, 0);
    store_begin(fixture->reader);
    assert_false(is_visible(fixture, first));
    assert_true(store_commit(fixture->writer));
    assert_false(is_visible(fixture, second));
    assert_true(store_commit(fixture->reader));

    store_begin(fixture->reader);
    assert_true(is_visible(fixture, first) && is_visible(fixture, second));
    assert_true(store_commit(fixture->reader));
}

static void no_id_comes_twice_though_its_event_is_deleted(void **state)
{
    struct fixture *fixture = *state;
    store_begin(fixture->writer);
    g_autoptr(event_t) ahead = event_ref(add_event(fixture));
    ahead->created_ms += DAY_MS;
    ahead->route_count = 0;
    store_add_event(fixture->writer, ahead);
    store_delete_events(fixture->writer, ahead->id, ahead->id);
    assert_true(store_commit(fixture->writer));
    close_stores(fixture);
    open_stores(fixture);

    store_begin(fixture->writer);
    assert_true(add_event(fixture)->id > ahead->id);
    assert_true(store_commit(fixture->writer));
}

static void resources_are_found_by_kind_tenant_and_name(void **state)
{
    struct store *store = ((struct fixture *)*state)->writer;
    store_begin(store);
    struct resource first = {RESOURCE_SOURCE, store_new_id(store), "a", "n", {"1\0\xff", 3}};
    struct resource second = {RESOURCE_SOURCE, store_new_id(store), "b", "n", {"2", 1}};
    store_put_resource(store, &first);
    store_put_resource(store, &second);
    assert_int_equal(store_find_resource(store, RESOURCE_SOURCE, "b", "n"), second.id);
    assert_int_equal(store_find_resource(store, RESOURCE_SCHEDULE, "b", "n"), 0);
    assert_null(store_get_resource(store, RESOURCE_SCHEDULE, first.id));

    first.name = "renamed";
    store_put_resource(store, &first);
    store_delete_resource(store, second.id);
    assert_int_equal(store_find_resource(store, RESOURCE_SOURCE, NULL, "n"), 0);
    g_autoptr(GBytes) document = store_get_resource(store, RESOURCE_SOURCE, first.id);
    assert_int_equal(g_bytes_get_size(document), 3);
    assert_memory_equal(g_bytes_get_data(document, NULL), "1\0\xff", 3);
    assert_true(store_commit(store));
}

#define ON_A_NEW_STORE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_NEW_STORE(it_agrees_with_a_model_through_changes_and_reopening),
        ON_A_NEW_STORE(it_agrees_with_a_model_through_changes_and_reopening),
        ON_A_NEW_STORE(a_reader_sees_one_moment_and_only_what_is_committed),
        ON_A_NEW_STORE(no_id_comes_twice_though_its_event_is_deleted),
        ON_A_NEW_STORE(resources_are_found_by_kind_tenant_and_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
