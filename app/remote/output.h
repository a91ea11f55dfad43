/* What client commands write to standard output. All of it is safe on a terminal. */
#pragma once

#include "app/remote/values.h"

/* A list of them ends with one that has no title. */
struct column {
    const char *title;
    const char *path; /* in each row's JSON */
    bool elastic;     /* it may be shortened to fit a terminal */
};

/* On a terminal it is aligned under titles. Elsewhere it is rows alone, with tabs between cells. */
struct table;

struct table *table_new(const struct column *columns);
void table_add(struct table *table, struct span row);

/* Prints what it has held back, and frees it. */
void table_end(struct table *table);

/* A table of the rows in a JSON array. */
void output_table(const struct column *columns, struct span array);

/* One row at once, for a stream whose widths cannot be known. It is cut at a terminal's edge. */
void output_row(const struct column *columns, struct span row);

/* "name  value" for each member of an object that has a value, but the one named `except`. */
void output_record(struct span object, const char *except);

/* JSON on one line. */
void output_json(struct span json);

/* Text that may have several lines, with a line break after it. */
void output_text(struct span text);
void output_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The very bytes, but on a terminal text. False with a problem. */
bool output_bytes(struct span bytes, struct problem *problem);

/* False if nothing more can be written, with a problem unless the reader has merely left. */
bool output_flush(struct problem *problem);
