/*
 * Turning the shared SQL into PostgreSQL's, for one row of values or for many at once. For many,
 * each parameter becomes an array with an element for each row.
 */
#pragma once

#include "store/postgres/session.h"

statement_form form_single;

/* For a GATHERED write. */
statement_form form_gathered;

/* For a RECALLING query. Each row gains a last column: the number, from 1, of its values. */
statement_form form_recalled;

/* Rows of values, kept as those arrays. Zeroed, it has none. */
struct columns {
    int count;
    uint32_t rows;
    size_t bytes;
    Oid types[PARAMETERS_MAX];
    GString *arrays[PARAMETERS_MAX];
};

void columns_add(struct columns *columns, const struct parameters *row);

/* Queues the statement for all the rows, and leaves the columns zeroed. */
void columns_send(struct columns *columns, struct session *session, statement_form *form,
                  const char *sql, PGresult **result);

void columns_clear(struct columns *columns);
