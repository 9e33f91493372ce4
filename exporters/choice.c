#include "choice.h"

#include "clock.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SIZE_DIGITS = 10 };

int choice_of_word(const char *what, const char *value, const char *const *choices, size_t count,
                   struct error *error) {
    char list[256] = "";
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(value, choices[i]) == 0)
            return (int)i;
        size_t used = strlen(list);
        (void)snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "", choices[i]);
    }
    return error_set(error, -EINVAL, "unknown %s \"%s\"; choose from %s", what, value, list);
}

int64_t choice_of_duration(const char *text) {
    static const struct {
        const char *name;
        int64_t ns;
        size_t max_whole_digits; // so that nothing overflows
    } units[] = {{"", SECOND, 7},         {"s", SECOND, 7},        {"ms", MILLISECOND, 7},
                 {"m", 60 * SECOND, 7},   {"min", 60 * SECOND, 7}, {"h", 3600 * SECOND, 6},
                 {"d", 86400 * SECOND, 4}};
    size_t whole = strspn(text, "0123456789");
    const char *fraction = text + whole + (text[whole] == '.');
    size_t places = strspn(fraction, "0123456789");
    const char *unit = fraction + places + strspn(fraction + places, " ");
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        if (strcasecmp(unit, units[i].name) != 0 || !(whole + places) || whole > units[i].max_whole_digits)
            continue;
        int64_t ns = 0;
        for (size_t at = 0; at < whole; at++)
            ns = ns * 10 + (text[at] - '0') * units[i].ns;
        int64_t worth = units[i].ns;
        for (size_t at = 0; at < places; at++)
            ns += (fraction[at] - '0') * (worth /= 10);
        return ns;
    }
    return -1;
}

int64_t choice_of_size(const char *text) {
    static const struct {
        const char *name;
        int64_t bytes;
    } units[] = {{"", 1},        {"B", 1},         {"K", 1 << 10},    {"KiB", 1 << 10},
                 {"kB", 1000},   {"M", 1 << 20},   {"MiB", 1 << 20},  {"MB", 1000000},
                 {"G", 1 << 30}, {"GiB", 1 << 30}, {"GB", 1000000000}};
    size_t digits = strspn(text, "0123456789");
    const char *unit = text + digits + strspn(text + digits, " ");
    int64_t bytes;
    for (size_t i = 0; i < sizeof units / sizeof *units && digits && digits <= MAX_SIZE_DIGITS; i++)
        if (strcasecmp(unit, units[i].name) == 0 &&
            !__builtin_mul_overflow(strtoll(text, NULL, 10), units[i].bytes, &bytes))
            return bytes;
    return -1;
}
