#include "store/postgres/session.h"

#include <poll.h>
#include <string.h>

/*
 * Every statement is written for an index, and a plan made while a table was small must not
 * outlive that. A server that does not wait for its log would break the promise of a 202.
 */
static const char settings[] =
    "SET search_path = \"%s\"; SET plan_cache_mode = force_generic_plan; SET jit = off;"
    "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off;"
    "SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_hashagg = off;"
    "SET enable_material = off; SET max_parallel_workers_per_gather = 0;"
    "SET client_min_messages = error; SET statement_timeout = 0; SET lock_timeout = 0;"
    "SET idle_in_transaction_session_timeout = '30s';"
    "SELECT set_config('synchronous_commit', 'on', false)"
    " WHERE current_setting('synchronous_commit') = 'off'";

static const int binary[PARAMETERS_MAX] = {[0 ... PARAMETERS_MAX - 1] = 1};

void parameters_set(struct parameters *parameters, const struct value *values)
{
    int i = 0;
    for (; values[i].type; i++) {
        bool integer = values[i].type == VALUE_INTEGER;
        size_t size =
            values[i].type == VALUE_TEXT ? span_of_text(values[i].data).size : values[i].size;
        parameters->integers[i] = GUINT64_TO_BE(values[i].integer);
        parameters->types[i] = integer ? TYPE_INTEGER : TYPE_BYTES;
        parameters->data[i] = integer ? (const char *)&parameters->integers[i] : values[i].data;
        parameters->sizes[i] = (int)(integer ? sizeof(uint64_t) : size);
    }
    parameters->count = i;
}

void session_close(struct session *session)
{
    g_clear_pointer(&session->db, PQfinish);
    g_clear_pointer(&session->prepared, g_hash_table_unref);
    g_clear_pointer(&session->slots, g_ptr_array_unref);
}

/* Keeps only the first line: the details may quote a row. */
static bool fail(struct session *session, const PGresult *result, const char *reason)
{
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (!message)
        message = reason ? reason : PQerrorMessage(session->db);
    g_strlcpy(session->error, message, MIN(strcspn(message, "\n") + 1, sizeof session->error));
    g_strlcpy(session->state, state ? state : "", sizeof session->state);
    session_close(session);
    return false;
}

static void ignore_notice(void *context G_GNUC_UNUSED, const char *message G_GNUC_UNUSED)
{
}

static bool has_hung_up(const struct session *session)
{
    /* Between transactions a server speaks only to say goodbye. */
    return poll(&(struct pollfd){PQsocket(session->db), POLLIN, 0}, 1, 0) != 0;
}

bool session_open(struct session *session)
{
    if (session->db && !has_hung_up(session))
        return true;
    session_close(session);

    /* The URL comes last, so that it may override the rest. */
    const char *const names[] = {"fallback_application_name", "connect_timeout", "tcp_user_timeout",
                                 "keepalives_idle",           "dbname",          NULL};
    const char *const values[] = {"postern", "3", "10000", "10", session->place->url, NULL};
    session->db = PQconnectdbParams(names, values, true);
    if (PQstatus(session->db) != CONNECTION_OK)
        return fail(session, NULL, NULL);
    PQsetNoticeProcessor(session->db, ignore_notice, NULL);

    g_autofree char *sql = g_strdup_printf(settings, session->place->schema);
    PGresult *result = PQexec(session->db, sql);
    bool ready = (PQresultStatus(result) == PGRES_TUPLES_OK &&
                  PQsetnonblocking(session->db, true) == 0 && PQenterPipelineMode(session->db)) ||
                 fail(session, result, NULL);
    PQclear(result);
    if (ready) {
        session->prepared = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        session->slots = g_ptr_array_new();
    }
    return ready;
}

static bool expect(struct session *session, bool sent, PGresult **result)
{
    if (sent)
        g_ptr_array_add(session->slots, result);
    return sent || fail(session, NULL, NULL);
}

void session_send(struct session *session, statement_form *form, const char *sql,
                  const struct parameters *parameters, PGresult **result)
{
    if (!session->db)
        return;
    char *name = g_hash_table_lookup(session->prepared, sql);
    if (!name) {
        g_autoptr(GString) text = g_string_new(NULL);
        form(text, sql, parameters->count);
        name = g_strdup_printf("s%u", g_hash_table_size(session->prepared));
        g_hash_table_insert(session->prepared, (char *)sql, name);
        if (!expect(
                session,
                PQsendPrepare(session->db, name, text->str, parameters->count, parameters->types),
                NULL))
            return;
    }
    expect(session,
           PQsendQueryPrepared(session->db, name, parameters->count, parameters->data,
                               parameters->sizes, binary, true),
           result);
}

void session_send_once(struct session *session, const char *text,
                       const struct parameters *parameters, PGresult **result)
{
    static const struct parameters none;
    if (!parameters)
        parameters = &none;
    if (session->db)
        expect(session,
               PQsendQueryParams(session->db, text, parameters->count, parameters->types,
                                 parameters->data, parameters->sizes, binary, true),
               result);
}

/* Waits until the next result has come. */
static bool await_result(struct session *session)
{
    while (PQisBusy(session->db)) {
        int unsent = PQflush(session->db);
        if (unsent < 0)
            return fail(session, NULL, NULL);
        /* Sending may have read the rest. */
        if (!PQisBusy(session->db))
            break;
        struct pollfd socket = {PQsocket(session->db), unsent ? POLLIN | POLLOUT : POLLIN, 0};
        if (poll(&socket, 1, session->patience_ms) == 0)
            return fail(session, NULL, "the server did not answer in time");
        if (!PQconsumeInput(session->db))
            return fail(session, NULL, NULL);
    }
    return true;
}

static bool take_result(struct session *session, PGresult **slot)
{
    if (!await_result(session))
        return false;
    PGresult *result = PQgetResult(session->db);
    ExecStatusType status = PQresultStatus(result);
    bool good = status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK ||
                status == PGRES_PIPELINE_SYNC || fail(session, result, NULL);
    if (good && slot)
        *slot = result;
    else
        PQclear(result);
    /* A NULL follows each statement's result. */
    if (good && status != PGRES_PIPELINE_SYNC)
        PQclear(PQgetResult(session->db));
    return good;
}

bool session_wait(struct session *session)
{
    if (!session->db || !expect(session, PQpipelineSync(session->db), NULL))
        return false;
    for (guint i = 0; i < session->slots->len; i++)
        if (!take_result(session, session->slots->pdata[i]))
            return false;
    g_ptr_array_set_size(session->slots, 0);
    return true;
}

struct span result_span(const PGresult *result, int row, int column)
{
    if (PQgetisnull(result, row, column))
        return (struct span){0};
    return (struct span){PQgetvalue(result, row, column), (size_t)PQgetlength(result, row, column)};
}

int64_t result_integer(const PGresult *result, int row, int column)
{
    struct span bytes = result_span(result, row, column);
    uint64_t value = bytes.size && (signed char)bytes.data[0] < 0 ? UINT64_MAX : 0;
    for (size_t i = 0; i < bytes.size; i++)
        value = value << 8 | (uint8_t)bytes.data[i];
    return (int64_t)value;
}
