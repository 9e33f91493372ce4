// Numbers as people write them, without the locale and without the error of binary fractions.
#pragma once

#include <stdint.h>

// It stands for digits * 10^exponent, and is never negative.
struct decimal {
    uint64_t digits;
    int exponent;
};

// Reads such as "12", "+1.5", ".5" or "1e-3", to 19 significant digits. Returns what follows the number, or
// NULL if the text does not begin with one.
const char *decimal_read(const char *text, struct decimal *number);
// How many digits it needs after the point.
int decimal_places(struct decimal number);
// The whole number nearest to the product, or -1 if that is 2^63 or more. `factor` is not negative.
int64_t decimal_times(struct decimal number, int64_t factor);
double decimal_value(struct decimal number);

struct decimal_text {
    char text[24];
};

// For an exponent from -19 to 0. It has no zeros at the end of its fraction.
struct decimal_text decimal_write(struct decimal number);
