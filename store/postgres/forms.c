#include "store/postgres/forms.h"

#include <string.h>

#define INDEX_HINT " INDEXED BY "

enum { TYPE_BYTES_ARRAY = 1001, TYPE_INTEGER_ARRAY = 1016 };

/* PostgreSQL's binary form of an array starts with this, in big-endian. */
struct array_head {
    uint32_t dimensions, has_nulls, type, length, first_index;
};

/* Copies the text up to `end`, writing each parameter as `prefix` and its number. */
static void rename_parameters(GString *out, const char *sql, const char *end, const char *prefix,
                              guint64 *highest)
{
    while (sql < end) {
        /* SQLite's planner is told which index to use. */
        if (*sql == ' ' && g_str_has_prefix(sql, INDEX_HINT)) {
            sql += strlen(INDEX_HINT) + strcspn(sql + strlen(INDEX_HINT), " ");
            continue;
        }
        if (*sql++ != '?') {
            g_string_append_c(out, sql[-1]);
            continue;
        }
        guint64 number =
            g_ascii_isdigit(*sql) ? g_ascii_strtoull(sql, (char **)&sql, 10) : *highest + 1;
        *highest = MAX(*highest, number);
        g_string_append_printf(out, "%s%" G_GUINT64_FORMAT, prefix, number);
    }
}

void form_single(GString *out, const char *sql, int parameters G_GNUC_UNUSED)
{
    rename_parameters(out, sql, strchr(sql, '\0'), "$", &(guint64){0});
}

/* The arrays side by side, as the table u with the columns c1, c2 and so on. */
static void append_table(GString *out, int parameters, bool numbered)
{
    g_string_append(out, "(SELECT ");
    for (int i = 1; i <= parameters; i++)
        g_string_append_printf(out, "%sunnest($%d) c%d", i > 1 ? ", " : "", i, i);
    g_string_append(out, numbered ? ", generate_series(1, cardinality($1)) n) u" : ") u");
}

void form_gathered(GString *out, const char *sql, int parameters)
{
    guint64 highest = 0;
    const char *values = strstr(sql, "VALUES (");
    const char *rest = values ? strchr(values, ')') + 1 : strstr(sql, " WHERE ");
    g_string_append_len(out, sql, (values ? values : rest) - sql);
    if (values) {
        g_string_append(out, "SELECT ");
        rename_parameters(out, values + strlen("VALUES ("), rest - 1, "u.c", &highest);
    }
    g_string_append(out, values ? " FROM " : " USING ");
    append_table(out, parameters, false);
    rename_parameters(out, rest, strchr(rest, '\0'), "u.c", &highest);
}

void form_recalled(GString *out, const char *sql, int parameters)
{
    g_string_append(out, "SELECT r.*, n FROM ");
    append_table(out, parameters, true);
    g_string_append(out, ", LATERAL (");
    rename_parameters(out, sql, strchr(sql, '\0'), "u.c", &(guint64){0});
    /* The offset keeps it a look-up for each row, whatever the planner believes. */
    g_string_append(out, " OFFSET 0) r");
}

void columns_add(struct columns *columns, const struct parameters *row)
{
    for (; columns->count < row->count; columns->count++) {
        columns->types[columns->count] = row->types[columns->count];
        columns->arrays[columns->count] =
            g_string_set_size(g_string_sized_new(1024), sizeof(struct array_head));
    }
    for (int i = 0; i < row->count; i++) {
        uint32_t size = GUINT32_TO_BE(row->data[i] ? (uint32_t)row->sizes[i] : UINT32_MAX);
        g_string_append_len(columns->arrays[i], (const char *)&size, sizeof size);
        if (row->data[i])
            g_string_append_len(columns->arrays[i], row->data[i], row->sizes[i]);
        columns->bytes += sizeof size + (size_t)row->sizes[i];
    }
    columns->rows++;
}

void columns_send(struct columns *columns, struct session *session, statement_form *form,
                  const char *sql, PGresult **result)
{
    struct parameters parameters = {.count = columns->count};
    for (int i = 0; i < columns->count; i++) {
        GString *array = columns->arrays[i];
        struct array_head head = {g_htonl(1), g_htonl(1), g_htonl(columns->types[i]),
                                  g_htonl(columns->rows), g_htonl(1)};
        memcpy(array->str, &head, sizeof head);
        parameters.types[i] =
            columns->types[i] == TYPE_INTEGER ? TYPE_INTEGER_ARRAY : TYPE_BYTES_ARRAY;
        parameters.data[i] = array->str;
        parameters.sizes[i] = (int)array->len;
    }
    session_send(session, form, sql, &parameters, result);
    columns_clear(columns);
}

void columns_clear(struct columns *columns)
{
    for (int i = 0; i < columns->count; i++)
        g_string_free(columns->arrays[i], TRUE);
    *columns = (struct columns){0};
}
