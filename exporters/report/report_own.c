// A job that pip has installed has no line of the user's but the script that pip wrote to start it.
#include "exporters/report/report_parts.h"

#include <fnmatch.h>

#define PACKAGES "-packages/"

// The first that the line calls.
static const char *find_package(const struct profile *profile, const struct frame *line) {
    for (uint32_t id = ROOT_STACK + 1; id < profile_sizes(profile).stacks; id++) {
        const char *package = strstr(profile_leaf(profile, id)->file, PACKAGES);
        uint32_t caller = profile_stack(profile, id)->parent;
        while (package && profile_leaf(profile, caller)->kind == FRAME_NATIVE)
            caller = profile_stack(profile, caller)->parent;
        if (package && profile_leaf(profile, id)->kind == FRAME_PYTHON &&
            profile_leaf(profile, caller) == line)
            return package + strlen(PACKAGES);
    }
    return NULL;
}

void report_suggest_own(const struct terminal *terminal, const struct report *report) {
    const struct summary_rows *lines = &report->summary.whole.tables[ROW_LINE];
    const struct frame *top = lines->count ? lines->rows[0].frame : NULL;
    const char *package =
        top && top->kind == FRAME_PYTHON && fnmatch("*/bin/+([!./])", top->file, FNM_EXTMATCH) == 0
            ? find_package(report->profile, top)
            : NULL;
    if (package)
        text_paragraph(terminal, STYLE_PLAIN,
                       "That line only starts an installed package. If that is yours, add --own %.*s",
                       (int)strcspn(package, "/."), package);
}
