#include "delivery/monitor/charts.h"

#include "core/clock.h"
#include "core/crypto.h"
#include "core/loop.h"

#include <string.h>

enum { TENANTS_MAX = 12000 };

const char *const chart_names[] = {"10m", "24h", NULL};

struct sheet {
    char *tenant;
    struct series *series[CHARTS];
    GList link;
};

struct charts {
    struct sheet *whole;
    GHashTable *by_tenant;
    GQueue by_use; /* the tenants' sheets, the last used last */
};

const struct series_shape *charts_shape(const char *tenant, enum chart chart)
{
    static const struct series_shape fine[CHARTS] = {{5 * SECOND_MS, 120}, {10 * MINUTE_MS, 144}};
    static const struct series_shape coarse[CHARTS] = {{20 * SECOND_MS, 30}, {HOUR_MS, 24}};
    return tenant ? &coarse[chart] : &fine[chart];
}

static struct sheet *sheet_new(const char *tenant)
{
    struct sheet *sheet = g_new0(struct sheet, 1);
    sheet->tenant = g_strdup(tenant);
    for (enum chart chart = 0; chart < CHARTS; chart++)
        sheet->series[chart] = series_new(charts_shape(tenant, chart));
    return sheet;
}

static void sheet_free(void *item)
{
    struct sheet *sheet = item;
    for (enum chart chart = 0; chart < CHARTS; chart++)
        g_free(sheet->series[chart]);
    g_free(sheet->tenant);
    g_free(sheet);
}

struct charts *charts_new(void)
{
    struct charts *charts = g_new0(struct charts, 1);
    charts->whole = sheet_new(NULL);
    charts->by_tenant = g_hash_table_new_full(hash_text, g_str_equal, NULL, sheet_free);
    return charts;
}

void charts_free(struct charts *charts)
{
    sheet_free(charts->whole);
    g_hash_table_unref(charts->by_tenant);
    g_free(charts);
}

static struct sheet *use_sheet(struct charts *charts, const char *tenant)
{
    struct sheet *sheet = g_queue_peek_tail(&charts->by_use);
    if (sheet && strcmp(sheet->tenant, tenant) == 0)
        return sheet;
    sheet = g_hash_table_lookup(charts->by_tenant, tenant);
    if (!sheet) {
        if (charts->by_use.length == TENANTS_MAX)
            g_hash_table_remove(charts->by_tenant,
                                ((struct sheet *)queue_pop(&charts->by_use))->tenant);
        sheet = sheet_new(tenant);
        g_hash_table_insert(charts->by_tenant, sheet->tenant, sheet);
    }
    queue_remove(&charts->by_use, &sheet->link);
    queue_push(&charts->by_use, &sheet->link, sheet);
    return sheet;
}

void charts_add(struct charts *charts, const char *tenant, enum count count, int64_t latency_ms,
                int64_t now_ms)
{
    struct sheet *own = tenant ? use_sheet(charts, tenant) : NULL;
    for (enum chart chart = 0; chart < CHARTS; chart++) {
        series_add(charts->whole->series[chart], count, latency_ms, now_ms);
        if (own)
            series_add(own->series[chart], count, latency_ms, now_ms);
    }
}

const struct series *charts_find(const struct charts *charts, const char *tenant, enum chart chart)
{
    const struct sheet *sheet =
        tenant ? g_hash_table_lookup(charts->by_tenant, tenant) : charts->whole;
    return sheet ? sheet->series[chart] : NULL;
}
