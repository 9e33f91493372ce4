#include "budget.h"

#include <errno.h>
#include <string.h>

#define DIGITS "0123456789"
#define MIN_PERCENT 0.1
#define MAX_PERCENT 100.0

int budget_read(const char *text, double *budget, struct error *error) {
    *budget = 0;
    if (!text || !*text)
        return 0;
    size_t whole = strspn(text, DIGITS);
    const char *end = text + whole + (text[whole] == '.' ? 1 + strspn(text + whole + 1, DIGITS) : 0);
    double percent = 0;
    double divisor = 1;
    for (const char *digit = text; digit < end; digit++) {
        percent = *digit == '.' ? percent : percent * 10 + (*digit - '0');
        divisor *= digit > text + whole ? 10 : 1;
    }
    percent /= divisor;
    if (!(percent >= MIN_PERCENT && percent <= MAX_PERCENT) || (*end && strcmp(end, "%") != 0))
        return error_set(error, -EINVAL, "a budget must be a percentage from 0.1 to 100, not \"%s\"", text);
    *budget = percent / 100;
    return 0;
}
