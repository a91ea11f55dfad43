#include "app/remote/output.h"

#include "app/terminal.h"
#include "core/json_compact.h"
#include "core/text.h"

#include <errno.h>

enum { COLUMNS_MAX = 12, GAP = 2, ELASTIC_MIN = 12, ELASTIC_MAX = 200, NAME_COLUMNS = 20 };

struct table {
    const struct column *columns;
    size_t count;
    size_t widths[COLUMNS_MAX];
    GPtrArray *cells; /* row after row, from the titles on; NULL off a terminal */
};

static void append_cell(GString *out, struct span value)
{
    g_autoptr(GString) text = g_string_new(NULL);
    value_append(text, value);
    terminal_append(out, text->len ? (struct span){text->str, text->len} : span_of_text("-"));
}

void output_row(const struct column *columns, struct span row)
{
    size_t edge = terminal_columns();
    g_autoptr(GString) line = g_string_new(NULL);
    for (const struct column *column = columns; column->title; column++) {
        if (column != columns)
            g_string_append(line, edge ? "  " : "\t");
        append_cell(line, value_at(row, column->path));
    }
    if (edge)
        text_shorten(line, 0, edge, character_columns);
    puts(line->str);
}

static void hold_cell(struct table *table, size_t index, GString *cell)
{
    text_shorten(cell, 0, ELASTIC_MAX, character_columns);
    size_t width = text_width(span_of_text(cell->str), character_columns);
    table->widths[index] = MAX(table->widths[index], width);
    g_ptr_array_add(table->cells, g_string_free(cell, FALSE));
}

struct table *table_new(const struct column *columns)
{
    struct table *table = g_new0(struct table, 1);
    table->columns = columns;
    if (!terminal_columns())
        return table;
    table->cells = g_ptr_array_new_with_free_func(g_free);
    for (; columns[table->count].title; table->count++) {
        g_assert(table->count < COLUMNS_MAX);
        hold_cell(table, table->count, g_string_new(columns[table->count].title));
    }
    return table;
}

void table_add(struct table *table, struct span row)
{
    if (!table->cells)
        output_row(table->columns, row);
    for (size_t i = 0; i < table->count; i++) {
        GString *cell = g_string_new(NULL);
        append_cell(cell, value_at(row, table->columns[i].path));
        hold_cell(table, i, cell);
    }
}

/* Takes from the widest elastic column, one place at a time. */
static void fit_widths(struct table *table, size_t edge)
{
    size_t total = GAP * (table->count - 1);
    for (size_t i = 0; i < table->count; i++)
        total += table->widths[i];
    for (; total > edge; total--) {
        size_t *widest = NULL;
        for (size_t i = 0; i < table->count; i++)
            if (table->columns[i].elastic && table->widths[i] > (widest ? *widest : ELASTIC_MIN))
                widest = &table->widths[i];
        if (!widest)
            return;
        --*widest;
    }
}

static void print_aligned(struct table *table)
{
    fit_widths(table, terminal_columns());
    g_autoptr(GString) cell = g_string_new(NULL);
    for (guint i = 0; i < table->cells->len; i++) {
        size_t width = table->widths[i % table->count];
        text_shorten(g_string_assign(cell, table->cells->pdata[i]), 0, width, character_columns);
        size_t padding = width + GAP - text_width(span_of_text(cell->str), character_columns);
        if ((i + 1) % table->count)
            printf("%s%*s", cell->str, (int)padding, "");
        else
            puts(cell->str);
    }
}

void table_end(struct table *table)
{
    if (table->count && table->cells->len > table->count)
        print_aligned(table);
    g_clear_pointer(&table->cells, g_ptr_array_unref);
    g_free(table);
}

void output_table(const struct column *columns, struct span array)
{
    struct table *table = table_new(columns);
    for (struct span row = {0}; value_next(array, &row);)
        table_add(table, row);
    table_end(table);
}

void output_record(struct span object, const char *except)
{
    bool aligned = terminal_columns();
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(GString) value = g_string_new(NULL);
    for (struct span item = {0};
         object.size && *object.data == '{' && json_next_item(object, &item);) {
        append_cell(g_string_truncate(name, 0), item);
        json_next_item(object, &item);
        if (text_is(item, "null") || text_is(item, "{}") || g_strcmp0(name->str, except) == 0)
            continue;
        append_cell(g_string_truncate(value, 0), item);
        printf("%-*s%c%s\n", aligned ? NAME_COLUMNS : 0, name->str, aligned ? ' ' : '\t',
               value->str);
    }
}

void output_json(struct span json)
{
    g_autoptr(GString) line = g_string_new(NULL);
    json_append_compact(line, json);
    terminal_pass(stdout, span_of_text(g_string_append_c(line, '\n')->str));
}

void output_text(struct span text)
{
    terminal_print(stdout, text);
    if (!text.size || text.data[text.size - 1] != '\n')
        putchar('\n');
}

void output_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GString) line = g_string_new(NULL);
    terminal_append(line, span_of_text(text));
    puts(line->str);
}

bool output_flush(struct problem *problem)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    if (errno != EPIPE)
        problem_set(problem, 500, NULL, "Cannot write: %s.", g_strerror(errno));
    return false;
}

bool output_bytes(struct span bytes, struct problem *problem)
{
    if (terminal_columns() && bytes.size)
        output_text(bytes);
    else
        terminal_pass(stdout, bytes);
    return output_flush(problem) || !problem->status;
}
