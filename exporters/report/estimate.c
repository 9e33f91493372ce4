#include "exporters/report/estimate.h"

#include "base/rounding.h"

enum { MAX_DECIMALS = 6 };

// For the rounding of a share such as 1/50, which must not read as 1.9%.
#define SLACK (1 + 1e-9)

// Rounded down, since it is a lower bound, and so never to 100%. A tiny one keeps its first digit.
static struct number_text text_of_coverage(double coverage) {
    int decimals = 1;
    double steps = 1000;
    for (; coverage > 0 && coverage * steps * SLACK < 1 && decimals < MAX_DECIMALS; decimals++)
        steps *= 10;
    double taken = (double)(int64_t)(coverage * steps * SLACK);
    struct number_text number;
    (void)snprintf(number.text, sizeof number.text, "%.*f%%", decimals,
                   100 * (taken < steps ? taken : steps - 1) / steps);
    return number;
}

struct estimate_notice estimate_describe_share(const char *share, const char *about) {
    struct estimate_notice notice;
    (void)snprintf(notice.text, sizeof notice.text,
                   "Estimated%s%s%s: at least %s of launches were recorded, and the figures are scaled up.",
                   about ? " (" : "", about ? about : "", about ? ")" : "", share);
    return notice;
}

struct estimate_notice estimate_describe(double coverage, const char *about) {
    return coverage < 1 ? estimate_describe_share(text_of_coverage(coverage).text, about)
                        : (struct estimate_notice){""};
}

bool estimate_print(const struct terminal *terminal, double coverage, const char *about) {
    if (coverage < 1)
        text_paragraph(terminal, STYLE_BOLD, "%s", estimate_describe(coverage, about).text);
    return coverage < 1;
}

struct number_text estimate_margin(int64_t margin, int64_t value) {
    struct number_text text = {""};
    TEXT_APPEND(text.text, "\u00b1%lld%%",
                (long long)(margin < value ? 100.0 * (double)margin / (double)value + 0.9 : 100));
    return text;
}

bool estimate_print_overhead(const struct terminal *terminal, const struct profile *profile) {
    double recorded_ns = 0;
    for (uint32_t id = 0; id < profile_sizes(profile).processes; id++)
        recorded_ns += (double)profile_process(profile, id)->recorded_ns;
    int64_t recording_ns = profile_series_total(profile, SERIES_RECORDING_COST);
    if (!recording_ns || recorded_ns <= 0)
        return false;
    text_paragraph(
        terminal, STYLE_PLAIN,
        "Recording took about %s of the job's time, and CUPTI's standing cost another %s.",
        text_of_share(recording_ns, rounded(recorded_ns)).text,
        text_of_share(profile_series_total(profile, SERIES_STANDING_COST), rounded(recorded_ns)).text);
    return true;
}
