#include "core/decimal.h"

#include <stdbool.h>
#include <stdint.h>

/* Exponents past this count as equal. */
#define EXPONENT_MAX INT64_C(100000000000000000)

/* sign × 0.digits × 10^exponent */
struct decimal {
    int sign;
    const char *digits; /* from the first that is not zero; a point may stand among them */
    const char *end;
    int64_t exponent;
};

static int64_t read_exponent(const char *at, const char *end)
{
    bool negative = false;
    int64_t exponent = 0;
    for (; at < end; at++) {
        negative |= *at == '-';
        if (g_ascii_isdigit(*at))
            exponent = MIN(exponent * 10 + (*at - '0'), EXPONENT_MAX);
    }
    return negative ? -exponent : exponent;
}

static struct decimal decimal_read(struct span text)
{
    const char *end = text.data + text.size, *at = text.data, *point = NULL, *first = NULL;
    for (; at < end && *at != 'e' && *at != 'E'; at++) {
        if (*at == '.')
            point = at;
        else if (!first && *at >= '1')
            first = at;
    }
    if (!first)
        return (struct decimal){0};
    if (!point)
        point = at;
    return (struct decimal){text.data[0] == '-' ? -1 : 1, first, at,
                            point - first + (first > point) + read_exponent(at, end)};
}

static int next_digit(struct decimal *number)
{
    if (number->digits < number->end && *number->digits == '.')
        number->digits++;
    return number->digits < number->end ? *number->digits++ : '0';
}

int decimal_compare(struct span a, struct span b)
{
    struct decimal left = decimal_read(a), right = decimal_read(b);
    if (left.sign != right.sign || left.sign == 0)
        return left.sign - right.sign;
    if (left.exponent != right.exponent)
        return left.exponent > right.exponent ? left.sign : -left.sign;

    int difference = 0;
    while (difference == 0 && (left.digits < left.end || right.digits < right.end))
        difference = next_digit(&left) - next_digit(&right);
    return difference * left.sign;
}
