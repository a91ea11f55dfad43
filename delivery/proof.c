#include "delivery/proof.h"

#include "core/text.h"
#include "delivery/manage.h"
#include "delivery/notice.h"
#include "delivery/operation.h"
#include "delivery/transport/errand.h"

#include <string.h>

/* Requests a minute. Anything higher is no limit in practice. */
enum { ALLOWED_RATE_MAX = 1000 * 1000 };

/* Not the subscription's own policy: whoever names a stranger's URL must not set the pace. */
static const struct retry policy = {.initial_ms = SECOND_MS, .factor = 2, .max_delay_ms = HOUR_MS};

/* One question to a URL, and then the recording of its answer. */
struct inquiry {
    struct operation operation;
    struct lane *lane; /* until the answer comes */
    struct subscription *asked;
    char *expected; /* the challenge, or this gateway's name */
    char *error;    /* NULL if the URL consents */
    struct rate allowed_rate;
};

static bool asks_the_same(const struct subscription *a, const struct subscription *b)
{
    return a->proof.method == b->proof.method &&
           g_strcmp0(a->target.written, b->target.written) == 0;
}

static void record(struct operation *operation)
{
    struct inquiry *inquiry = (struct inquiry *)operation;
    g_autoptr(subscription_t) subscription = operation_subscription(operation, inquiry->asked->id);
    if (!subscription || !asks_the_same(subscription, inquiry->asked) ||
        subscription_is_proven(subscription))
        return;
    struct proof *proof = &subscription->proof;
    bool failed = inquiry->error, was_failing = subscription->failing_since_ms;
    if (failed && was_failing && g_strcmp0(inquiry->error, proof->error) == 0)
        return;
    if (failed != was_failing)
        subscription->failing_since_ms = failed ? operation->journal.now_ms : 0;
    g_free(proof->error);
    proof->error = g_strdup(inquiry->error);
    if (!failed) {
        proof->proven_ms = operation->journal.now_ms;
        proof->allowed_rate = inquiry->allowed_rate;
        proof->origin = proof->method == PROOF_OPTIONS ? g_strdup(inquiry->expected) : NULL;
    }
    journal_save_subscription(&operation->journal, subscription, &operation->answer.problem);
    if (failed != was_failing)
        notice_subscription(&operation->journal, subscription, failed ? "failing" : "recovered",
                            inquiry->error);
}

static void inquiry_clear(struct operation *operation)
{
    struct inquiry *inquiry = (struct inquiry *)operation;
    subscription_unref(inquiry->asked);
    g_free(inquiry->expected);
    g_free(inquiry->error);
}

static const char *judge_handshake(struct inquiry *inquiry, const struct errand *errand)
{
    const char *origin = errand->allowed_origin, *rate = errand->allowed_rate;
    if (!origin)
        return "the answer to OPTIONS has no WebHook-Allowed-Origin";
    if (strcmp(origin, "*") != 0 && g_ascii_strcasecmp(origin, inquiry->expected) != 0)
        return "WebHook-Allowed-Origin is neither * nor the host of this gateway's public URL";
    gint64 count = 0;
    if (rate && strcmp(rate, "*") != 0 &&
        !g_ascii_string_to_signed(rate, 10, 1, INT64_MAX, &count, NULL))
        return "WebHook-Allowed-Rate is neither * nor a whole number above zero";
    if (count && count <= ALLOWED_RATE_MAX)
        inquiry->allowed_rate = (struct rate){count, MINUTE_MS};
    return NULL;
}

static char *judge(struct inquiry *inquiry, const struct errand *errand)
{
    const struct transfer *transfer = &errand->transfer;
    if (!transfer->status)
        return g_strdup(transfer->error);
    if (!status_is_success(transfer->status))
        return g_strdup_printf("the subscriber answered %d to %s", transfer->status,
                               errand->method);
    if (inquiry->asked->proof.method == PROOF_OPTIONS)
        return g_strdup(judge_handshake(inquiry, errand));
    return text_is(errand_answer(errand), inquiry->expected)
               ? NULL
               : g_strdup("the body of the answer is not the value of the parameter echo");
}

/* Even after consent, so that the URL is not asked again while that is being stored. */
static void plan_next(struct lane *lane, const struct inquiry *inquiry)
{
    struct proving *proving = &lane->health.proving;
    proving->asking = false;
    proving->next_ms =
        clock_steady_ms() + retry_delay_ms(&policy, ++proving->tries, random_fraction());
    bool hopeless =
        inquiry->error && !lane->halted &&
        inquiry->asked->updated_ms == lane->subscription->updated_ms &&
        clock_wall_ms() - inquiry->asked->updated_ms >= lane->engine->options.disable_after_ms;
    if (hopeless)
        manage_take_news(lane, NEWS_HOPELESS, inquiry->error, false);
}

static void on_answer(struct errand *errand)
{
    struct inquiry *inquiry = errand->owner;
    struct lane *lane = g_steal_pointer(&inquiry->lane);
    bool asked = !errand->transfer.withdrawn;
    inquiry->error = asked ? judge(inquiry, errand) : NULL;
    errand_free(errand);
    plan_next(lane, inquiry);
    operation_submit_if(&inquiry->operation, asked);
    seat_release(&lane->seat, 1);
    seat_wake(&lane->seat);
    lane_let_go(lane);
}

static struct errand *handshake(struct inquiry *inquiry, const char *public_url)
{
    struct subscription *subscription = inquiry->asked;
    struct errand *errand = errand_new(subscription, &subscription->target, "OPTIONS");
    g_uri_split_network(public_url, G_URI_FLAGS_NONE, NULL, &inquiry->expected, NULL, NULL);
    errand_add_header(errand, "webhook-request-origin", inquiry->expected);
    struct rate limit = subscription->rate_limit;
    char text[INTEGER_TEXT_SIZE];
    if (limit.count)
        errand_add_header(
            errand, "webhook-request-rate",
            integer_format((limit.count * MINUTE_MS - 1) / limit.period_ms + 1, text));
    return errand;
}

static struct errand *challenge(struct inquiry *inquiry)
{
    struct errand *errand = errand_new(inquiry->asked, &inquiry->asked->target, "GET");
    g_autofree char *url = errand->url;
    url[strcspn(url, "#")] = '\0';
    inquiry->expected = random_token("");
    errand->url = g_strconcat(url, strchr(url, '?') ? "&" : "?", "echo=", inquiry->expected, NULL);
    return errand;
}

static void ask(struct lane *lane)
{
    static const struct operation_kind kind = {sizeof(struct inquiry), ON_WRITER, record,
                                               .clear = inquiry_clear};
    struct inquiry *inquiry = operation_new(lane->engine, &kind, NULL, NULL);
    inquiry->lane = lane;
    inquiry->asked = subscription_ref(lane->subscription);
    struct errand *errand = inquiry->asked->proof.method == PROOF_OPTIONS
                                ? handshake(inquiry, lane->engine->options.public_url)
                                : challenge(inquiry);
    errand->owner = inquiry;
    errand->done = on_answer;
    errand->transfer.halted = &lane->halted;
    lane->health.proving.asking = true;
    lane->busy++;
    seat_hold(&lane->seat, 1);
    transport_send(lane->engine->transport, &errand->transfer);
}

void proof_pursue(struct lane *lane)
{
    struct proving *proving = &lane->health.proving;
    lane_set_room(lane, 0, 0);
    if (proving->asking)
        return;
    /* Any change by a user is a reason to ask again at once. */
    if (proving->version_ms != lane->subscription->updated_ms)
        *proving = (struct proving){.version_ms = lane->subscription->updated_ms};
    int64_t wait_ms = proving->next_ms - clock_steady_ms();
    if (wait_ms > 0)
        lane_wake_after(lane, wait_ms);
    else if (seat_may_start(&lane->seat, false))
        ask(lane);
}
