#include "exporters/report/value_text.h"

#include <string.h>

struct number_text text_of_value(const struct profile *profile, enum metric metric, int64_t value) {
    if (metric == METRIC_FOLDED)
        return text_with_commas(decimal_write(profile_figure(profile, metric, value)).text);
    const char *unit = metric_infos[metric].unit;
    if (strcmp(unit, "ns") == 0)
        return text_of_duration(value);
    return strcmp(unit, "bytes") == 0 ? text_of_bytes(value) : text_of_count(value);
}
