/* Queries, and reading their results. */
#include "store/postgres/postgres.h"

enum { FETCH_FIRST = 64, FETCH_MAX = 512 };

struct result_rows {
    struct rows rows;
    const PGresult *result;
    PGresult *owned;
    int row, end;
    unsigned cursor; /* 0 unless more may be fetched */
    int fetch_size;
    bool recalled;
};

bool postgres_wait(struct postgres *postgres)
{
    if (session_wait(&postgres->session))
        return true;
    sql_fail(&postgres->store, postgres->session.error);
    return false;
}

void postgres_send(struct postgres *postgres, const char *sql, const struct value *values,
                   PGresult **result)
{
    struct parameters parameters;
    parameters_set(&parameters, values);
    writes_send(postgres);
    session_send(&postgres->session, form_single, sql, &parameters, result);
}

static void take_result(struct result_rows *rows)
{
    rows->end = postgres_wait(postgres_of(rows->rows.store)) ? PQntuples(rows->owned) : 0;
    rows->result = rows->owned;
    rows->row = -1;
}

static void fetch(struct result_rows *rows)
{
    char text[64];
    rows->fetch_size = CLAMP(2 * rows->fetch_size, FETCH_FIRST, FETCH_MAX);
    g_snprintf(text, sizeof text, "FETCH %d FROM c%u", rows->fetch_size, rows->cursor);
    g_clear_pointer(&rows->owned, PQclear);
    session_send_once(&postgres_of(rows->rows.store)->session, text, NULL, &rows->owned);
    take_result(rows);
}

static void declare(struct result_rows *rows, const char *sql, const struct value *values)
{
    struct postgres *postgres = postgres_of(rows->rows.store);
    struct parameters parameters;
    parameters_set(&parameters, values);
    rows->cursor = ++postgres->cursors;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "DECLARE c%u NO SCROLL CURSOR FOR ", rows->cursor);
    form_single(text, sql, parameters.count);
    writes_send(postgres);
    session_send_once(&postgres->session, text->str, &parameters, NULL);
}

struct rows *postgres_query(struct store *store, enum manner manner, const char *sql,
                            const struct value *values)
{
    struct result_rows *rows = g_new0(struct result_rows, 1);
    rows->rows.store = store;
    if (manner == STREAMING) {
        declare(rows, sql, values);
        fetch(rows);
    } else if (manner == RECALLING) {
        struct recalled found = recall_find(postgres_of(store), sql, values);
        rows->recalled = true;
        rows->result = found.result;
        rows->row = found.first - 1;
        rows->end = found.first + found.count;
    } else {
        postgres_send(postgres_of(store), sql, values, &rows->owned);
        take_result(rows);
    }
    return &rows->rows;
}

bool postgres_next(struct rows *head)
{
    struct result_rows *rows = (struct result_rows *)head;
    if (rows->cursor && rows->row + 1 == rows->fetch_size)
        fetch(rows);
    return ++rows->row < rows->end;
}

int64_t postgres_integer(struct rows *head, int column)
{
    const struct result_rows *rows = (struct result_rows *)head;
    return result_integer(rows->result, rows->row, column);
}

struct span postgres_bytes(struct rows *head, int column)
{
    const struct result_rows *rows = (struct result_rows *)head;
    struct span bytes = result_span(rows->result, rows->row, column);
    /* As from SQLite, nothing and an empty blob look the same. */
    return bytes.size ? bytes : (struct span){0};
}

const char *postgres_text(struct rows *head, int column)
{
    const struct result_rows *rows = (struct result_rows *)head;
    return result_span(rows->result, rows->row, column).data;
}

void postgres_release(struct rows *head)
{
    struct result_rows *rows = (struct result_rows *)head;
    if (rows->cursor) {
        char text[32];
        g_snprintf(text, sizeof text, "CLOSE c%u", rows->cursor);
        session_send_once(&postgres_of(head->store)->session, text, NULL, NULL);
    }
    if (rows->recalled)
        recall_release(postgres_of(head->store)->recall);
    PQclear(rows->owned);
    g_free(rows);
}
