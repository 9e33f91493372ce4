// The options with which summary, export, diff and trace choose a part of their input.
#pragma once

#include "base/error.h"
#include "stackmerge/timeline/phases/phases.h"
#include "stackmerge/view/pattern.h"

#include <getopt.h>

enum {
    OPTION_FROM = 256,
    OPTION_TO,
    OPTION_LABEL,
    OPTION_MATCH,
    OPTION_EXCLUDE,
    OPTION_RANGE,
    OPTION_PHASE,
    MAX_FILTER_WORDS = 256
};

// clang-format off
#define TIME_OPTIONS \
    {"from", required_argument, NULL, OPTION_FROM}, {"to", required_argument, NULL, OPTION_TO}
#define PHASE_OPTION {"phase", required_argument, NULL, OPTION_PHASE}
#define FILTER_OPTIONS \
    {"label", required_argument, NULL, OPTION_LABEL}, {"match", required_argument, NULL, OPTION_MATCH}, \
    {"exclude", required_argument, NULL, OPTION_EXCLUDE}, {"range", required_argument, NULL, OPTION_RANGE}

#define FILTER_HELP \
    "\nTo choose a part:\n" \
    "  --label KEY=VALUE       with this label; values of one key are alternatives\n" \
    "  --match PATTERN         stacks with a frame whose name has this text or\n" \
    "                          regular expression, in any letter case\n" \
    "  --exclude PATTERN       stacks without such a frame\n" \
    "  --range NAME            within the NVTX range of this name\n"
#define TIME_HELP \
    "  --from TIME, --to TIME  since recording began, such as 2.5s or 10m; with a\n" \
    "                          minus, before it ended\n"
// clang-format on

struct filter_time {
    const char *text; // NULL if it is left open
    int64_t ns;
    bool before_end;
};

// All zero chooses everything.
struct filter {
    struct filter_time from, to;
    struct label labels[MAX_FILTER_WORDS];
    struct pattern patterns[MAX_FILTER_WORDS];
    size_t label_count, pattern_count;
    enum phase_choice phase; // for the caller to heed
};

// Returns whether the option is one of these. It keeps and may change `value`, and exits on a mistake.
bool filter_take_option(struct filter *filter, int option, char *value);
bool filter_is_set(const struct filter *filter);
// Returns 0, or -EINVAL if the profile lacks a range that is asked for. Loading checks this too.
int filter_check_ranges(const struct filter *filter, const struct profile *profile, struct error *error);

enum { FILTER_DESCRIPTION_SIZE = 1024 };
// A sentence for a page, whose reader did not see the command. It is in `room`, or NULL if nothing is set.
const char *filter_describe(const struct filter *filter, char room[FILTER_DESCRIPTION_SIZE]);
// Loads the inputs and keeps the chosen part, in which patterns see the `frames`. Says on stderr if the range
// had to be widened, or if nothing is left. `group_key` is NULL, or a label that the inputs must have.
// With `steps` the part has its phases as labels; they are found before the patterns apply. Returns NULL
// after printing why it could not.
struct profile *filter_load(const struct filter *filter, char *const *paths, size_t count,
                            enum view_kind frames, const char *group_key, struct steps *steps);
// The same for the inputs' traces, in which an event is chosen by its exact start.
struct trace *filter_load_trace(const struct filter *filter, char *const *paths, size_t count,
                                enum view_kind frames);
