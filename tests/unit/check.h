/* cmocka, after the headers that it needs but does not include, and checks on spans. */
#pragma once

#include "core/span.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static inline void assert_span_is(struct span span, const char *expected)
{
    g_autofree char *text = g_strndup(span.data ? span.data : "", span.size);
    assert_string_equal(text, expected);
    assert_int_equal(span.size, strlen(expected));
}
