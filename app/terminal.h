/* Showing users' text so that a terminal cannot take any of it as a command. For any thread. */
#pragma once

#include "core/span.h"

#include <stdbool.h>
#include <stdio.h>

/*
 * Appends the text on one line. Control characters, the marks that reorder text, and bytes that
 * are not UTF-8 become escapes such as \n, \u001b and \xff. Valid JSON on one line stays valid.
 */
void terminal_append(GString *out, struct span text);

/* Writes it with the same escapes, but keeps its tabs and line breaks. False if that fails. */
bool terminal_print(FILE *stream, struct span text);

/* Data for another program: the very bytes, unless the stream is a terminal. */
bool terminal_pass(FILE *stream, struct span data);

/* The columns that a character takes up: a character_width for core/text.h. */
size_t character_columns(gunichar character);

/* The width of the terminal on standard output, or 0 if it is not one. */
size_t terminal_columns(void);
