#include "base/decimal.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

// No text that fits in memory has digits enough to make up for a larger exponent, and no sum overflows.
enum { MAX_EXPONENT = 1 << 26, MAX_POWER_IN_128_BITS = 38, MAX_POWER_IN_DOUBLE = 400 };

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

static const char *read_digits(const char *text, bool in_fraction, struct decimal *number) {
    for (; is_digit(*text); text++) {
        bool has_room = number->digits <= (UINT64_MAX - 9) / 10;
        if (has_room)
            number->digits = number->digits * 10 + (uint64_t)(*text - '0');
        if (has_room == in_fraction && number->exponent > -MAX_EXPONENT && number->exponent < MAX_EXPONENT)
            number->exponent += in_fraction ? -1 : 1;
    }
    return text;
}

static const char *read_exponent(const char *text, struct decimal *number) {
    if (*text != 'e' && *text != 'E')
        return text;
    const char *at = text + 1 + (text[1] == '+' || text[1] == '-');
    if (!is_digit(*at))
        return text;
    int power = 0;
    for (; is_digit(*at); at++)
        power = power < MAX_EXPONENT ? power * 10 + (*at - '0') : power;
    number->exponent += text[1] == '-' ? -power : power;
    return at;
}

const char *decimal_read(const char *text, struct decimal *number) {
    *number = (struct decimal){0};
    text += *text == '+';
    if (!is_digit(text[*text == '.']))
        return NULL;
    text = read_digits(text, false, number);
    if (*text == '.')
        text = read_digits(text + 1, true, number);
    return read_exponent(text, number);
}

static struct decimal shortened(struct decimal number) {
    if (!number.digits)
        return (struct decimal){0};
    for (; number.exponent < 0 && number.digits % 10 == 0; number.exponent++)
        number.digits /= 10;
    return number;
}

int decimal_places(struct decimal number) {
    number = shortened(number);
    return number.exponent < 0 ? -number.exponent : 0;
}

int64_t decimal_times(struct decimal number, int64_t factor) {
    unsigned __int128 product = (unsigned __int128)number.digits * (uint64_t)factor;
    if (!product || number.exponent < -MAX_POWER_IN_128_BITS)
        return 0;
    for (; number.exponent > 0 && product <= INT64_MAX; number.exponent--)
        product *= 10;
    unsigned __int128 divisor = 1;
    for (; number.exponent < 0; number.exponent++)
        divisor *= 10;
    if (divisor > 1)
        product = (product + divisor / 2) / divisor;
    return product <= INT64_MAX ? (int64_t)product : -1;
}

double decimal_value(struct decimal number) {
    number = shortened(number);
    int places = decimal_places(number);
    double power = 1;
    for (int i = 0; i < (places ? places : number.exponent) && i < MAX_POWER_IN_DOUBLE; i++)
        power *= 10;
    return places ? (double)number.digits / power : (double)number.digits * power;
}

struct decimal_text decimal_write(struct decimal number) {
    number = shortened(number);
    uint64_t one = 1;
    for (int i = number.exponent; i < 0; i++)
        one *= 10;
    struct decimal_text written;
    int length = snprintf(written.text, sizeof written.text, "%" PRIu64, number.digits / one);
    if (one > 1)
        (void)snprintf(written.text + length, sizeof written.text - (size_t)length, ".%0*" PRIu64,
                       -number.exponent, number.digits % one);
    return written;
}
