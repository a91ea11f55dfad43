#include "delivery/monitor/condition.h"
#include "openapi/chapter.h"

static const struct entry entries[] = {
    {"GET /v1/stats", "getStats", "Sum up the gateway or a tenant", GIVES(200, "Stats")},
    {"GET /v1/stats/series", "getSeries", "Read recent throughput and latency",
     "The series are kept in memory, so they begin again when the gateway starts.",
     GIVES(200, "Series")},
    {"GET /v1/stats/subscriptions", "listSubscriptionStats", "List subscriptions with their health",
     GIVES(200, "MonitoredSubscriptionPage")},
    {"GET /v1/subscriptions/{subscription_id}/stats", "getSubscriptionStats",
     "Read a subscription's health", GIVES(200, "SubscriptionStats")},
    {"GET /v1/nodes", "listNodes", "List the nodes",
     "Those that share the database. A gateway on SQLite is its only node.",
     GIVES(200, "NodePage")},
    {"GET /metrics", "getMetrics", "Scrape Prometheus metrics", GIVES_TEXT("text/plain")},
    {"GET /healthz", "checkLiveness", "Ask whether it is up", GIVES(200, "Status")},
    {"GET /readyz", "checkReadiness", "Ask whether it takes events", "A 503 says why it does not.",
     GIVES(200, "Status")},
    {0},
};

static const struct property tally_members[] = {
    {"pending", "integer", "deliveries that are still to be made"},
    {"awaiting", "integer", "deliveries that await a report"},
    {"completed", "integer", "deliveries on record that completed"},
    {"failed", "integer", "deliveries on record that failed"},
    {"oldest_unfinished_at", "time?", "since when the oldest unfinished one has been due"},
    {"oldest_age_ms", "integer", "how long ago that was"},
    {0},
};

static const struct property standing_members[] = {
    {"health", "Health", "its condition"},
    {"in_flight", "integer", "requests under way"},
    {"concurrency", "integer", "how many it is allowed at present"},
    {"consumers", "integer", "pulls that are waiting"},
    {"held", "Health?", "why nothing is being sent, if so"},
    {"held_until", "time?", "when it is next tried"},
    {"failing_since", "time?", "since when its attempts have been failing"},
    {"last_error", "string?", "why the last one failed"},
    {0},
};

static const struct property count_members[] = {
    {"total", "integer", "all of them"},
    {"healthy", "integer", "in none of the other conditions"},
    {"paused", "integer", "keeping their backlog"},
    {"throttled", "integer", "told by their subscriber to wait"},
    {"failing", "integer", "getting errors"},
    {"unreachable", "integer", "only being probed"},
    {"disabled", "integer", "failing new deliveries"},
    {0},
};

static const struct property series_members[] = {
    {"window", "string", "as in the request"},
    {"step_ms", "integer", "the time that each point covers"},
    {"since", "time", "when the gateway started; earlier points are empty"},
    {"time", "integer[]", "when each point begins, in seconds since 1970"},
    {"published", "integer[]", "events accepted"},
    {"completed", "integer[]", "deliveries completed"},
    {"failed", "integer[]", "deliveries that failed for good"},
    {"failed_attempts", "integer[]", "attempts that failed"},
    {"latency_p50_ms", "integer?[]", "the median time to complete a delivery"},
    {"latency_p95_ms", "integer?[]", "its 95th percentile"},
    {"latency_p99_ms", "integer?[]", "its 99th percentile"},
    {0},
};

static const struct schema schemas[] = {
    {"Health", "a subscription's condition", .choices = condition_names},
    {"Tally", "counts of deliveries", .members = tally_members},
    {"HealthCounts", "counts of subscriptions", .members = count_members},
    {"Disk", .members = MEMBERS({"used_bytes", "integer", "the size of the data"},
                                {"free_bytes", "integer?", "the room left on its volume, if known"},
                                {"limit_bytes", "integer?", "from `--max-disk`"})},
    {"Stats",
     "the members that may be absent are only for the whole gateway",
     {"Tally"},
     .members = MEMBERS(
         {"tenant", "string?", "whose figures these are"},
         {"subscriptions", "HealthCounts", "by condition"}, {"disk?", "Disk", "its use of storage"},
         {"accepting?", "boolean", "whether it takes events"}, {"version?", "string", "Postern's"},
         {"started_at?", "time", "when it started"})},
    {"Series", "columns of equal length", .members = series_members},
    {"SubscriptionStats", .bases = {"Tally"}, .members = standing_members},
    {"MonitoredSubscription", .bases = {"Subscription"},
     .members = MEMBERS({"stats", "SubscriptionStats", "how it is doing"}), .paging = paging},
    {"Node", "one running gateway",
     .members = MEMBERS({"url", "string", "where it listens"},
                        {"self", "boolean", "whether it gave this answer"},
                        {"shards", "integer", "how many of the 64 shares of sending it has"},
                        {"leaving", "boolean", "whether it is stopping"},
                        {"silent_ms", "integer", "how long ago it was last heard from"},
                        {"joined_at", "time?", "when it joined a cluster"}),
     .paging = paging},
    {"Status", .members = MEMBERS({"status", "string", "always `ok`"})},
    {0},
};

const struct chapter monitoring_chapter = {"Monitoring", "Backlog, health, throughput and metrics",
                                           entries, schemas};
