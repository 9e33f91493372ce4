#include "exporters/run_folder/budget_setting.h"

#include "base/parse.h"

#include <errno.h>

#define MIN_PERCENT 0.1
#define MAX_PERCENT 100.0

int budget_read(const char *text, double *budget, struct error *error) {
    *budget = 0;
    if (!text || !*text)
        return 0;
    double percent = parse_percent(text);
    if (percent < MIN_PERCENT || percent > MAX_PERCENT)
        return error_set(error, -EINVAL, "a budget must be a percentage from 0.1 to 100, not \"%s\"", text);
    *budget = percent / 100;
    return 0;
}
