/*
 * One connection to PostgreSQL. Statements are queued and go out together, so a round trip is paid
 * only when a result is needed. Any failure closes the connection, which rolls back.
 */
#pragma once

#include "store/sql/sql.h"

#include <libpq-fe.h>

enum { PARAMETERS_MAX = 40, TYPE_BYTES = 17, TYPE_INTEGER = 20 };

struct session {
    const struct store_place *place;
    int patience_ms; /* how long the server may be silent */
    PGconn *db;      /* NULL while closed */
    GHashTable *prepared;
    GPtrArray *slots; /* where each queued statement's result goes; NULL for nowhere */
    char error[256];  /* of the last failure */
    char state[6];    /* and its SQLSTATE, if the server gave one */
};

/* Values in PostgreSQL's binary form. Text is sent as bytea, since it need not be UTF-8. */
struct parameters {
    int count;
    Oid types[PARAMETERS_MAX];
    const char *data[PARAMETERS_MAX];
    int sizes[PARAMETERS_MAX];
    uint64_t integers[PARAMETERS_MAX];
};

void parameters_set(struct parameters *parameters, const struct value *values);

/* Connects, unless it is connected and the server has not hung up. */
bool session_open(struct session *session);
void session_close(struct session *session);

/* How a statement's text becomes PostgreSQL's. Each appends to `out`. */
typedef void statement_form(GString *out, const char *sql, int parameters);

/*
 * Queues the statement, which is prepared once for each address of `sql`. If `result` is given,
 * session_wait leaves there a result to clear, or NULL.
 */
void session_send(struct session *session, statement_form *form, const char *sql,
                  const struct parameters *parameters, PGresult **result);

/* The same for a text that is PostgreSQL's already, and is not worth preparing. */
void session_send_once(struct session *session, const char *text,
                       const struct parameters *parameters, PGresult **result);

/* Returns whether all that was queued succeeded. */
bool session_wait(struct session *session);

int64_t result_integer(const PGresult *result, int row, int column);
struct span result_span(const PGresult *result, int row, int column);
