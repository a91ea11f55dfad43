#include "app/transfer/csv.h"

#include "core/json.h"
#include "core/text.h"

#include <string.h>

enum { COLUMN_ENCODING = 6, COLUMN_PAYLOAD, COLUMNS };

static const char *const columns[COLUMNS] = {
    "id", "type", "tenant", "key", "created_at", "content_type", "payload_encoding", "payload",
};

void csv_append_header(GString *out)
{
    for (int i = 0; i < COLUMNS; i++)
        g_string_append_printf(out, "%s%s", columns[i], i + 1 < COLUMNS ? "," : "\r\n");
}

/* Some spreadsheets trim a cell first. A negative number is no formula. */
static bool could_be_formula(const GString *text)
{
    char first = text->str[strspn(text->str, " ")];
    if (first == '-')
        return !json_is_valid((struct span){text->str, text->len});
    return first && strchr("=+@\t\r\n", first);
}

static void append_cell(GString *out, const GString *text)
{
    /* Where the list separator is a semicolon or a tab, those would start a new cell too. */
    bool quoted = strpbrk(text->str, "\",;\t\r\n") != NULL;
    if (quoted)
        g_string_append_c(out, '"');
    if (could_be_formula(text))
        g_string_append_c(out, '\'');
    for (size_t i = 0; i < text->len; i++) {
        if (text->str[i] == '"')
            g_string_append_c(out, '"');
        g_string_append_c(out, text->str[i]);
    }
    if (quoted)
        g_string_append_c(out, '"');
}

/* Finds each column's value as it is written. Returns whether the payload is erased. */
static bool read_cells(struct span envelope, struct span cells[COLUMNS])
{
    bool erased = false;
    for (struct span item = {0}; json_next_item(envelope, &item);) {
        struct span name = {item.data + 1, item.size - 2};
        json_next_item(envelope, &item);
        erased |= text_is(name, "erased");
        for (int i = 0; i < COLUMNS; i++)
            if (text_is(name, columns[i]))
                cells[i] = item;
    }
    return erased;
}

bool csv_append_row(GString *out, struct span envelope)
{
    envelope = span_trim(envelope);
    if (!json_is_valid(envelope) || envelope.data[0] != '{')
        return false;
    struct span cells[COLUMNS] = {0};
    if (read_cells(envelope, cells))
        cells[COLUMN_ENCODING] = span_of_text("\"erased\"");
    bool json_payload = !cells[COLUMN_ENCODING].data;
    if (json_payload)
        cells[COLUMN_ENCODING] = span_of_text("\"json\"");

    g_autoptr(GString) text = g_string_sized_new(envelope.size);
    for (int i = 0; i < COLUMNS; i++) {
        g_string_truncate(text, 0);
        if (i == COLUMN_PAYLOAD && json_payload)
            g_string_append_len(text, cells[i].data, (gssize)cells[i].size);
        else if (cells[i].size && cells[i].data[0] == '"')
            json_append_text(text, cells[i]);
        append_cell(out, text);
        g_string_append(out, i + 1 < COLUMNS ? "," : "\r\n");
    }
    return true;
}
