#include "exporters/run_folder/trace_setting.h"

#include "base/parse.h"

#include <errno.h>
#include <stdlib.h>

enum { MIN_LIMIT = 16 << 10, MAX_LIMIT = 1 << 30 };

int64_t trace_limit_read(struct error *error) {
    static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    const char *wanted = getenv(ENV_TRACE);
    int word =
        wanted && *wanted ? parse_choice(ENV_TRACE, wanted, words, sizeof words / sizeof *words, error) : 0;
    if (word < 0 || word % 2 == 0)
        return word < 0 ? word : 0;
    const char *text = getenv(ENV_TRACE_LIMIT);
    int64_t limit = parse_size(text && *text ? text : DEFAULT_TRACE_LIMIT);
    if (limit < MIN_LIMIT || limit > MAX_LIMIT)
        return error_set(error, -EINVAL, "a trace's limit must be a size from 16KiB to 1GiB, not \"%s\"",
                         text);
    return limit;
}
