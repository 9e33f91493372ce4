// Findings, in sentences for a person.
#pragma once

#include "stackmerge/analysis/findings/findings.h"

// For programs, such as "starved".
extern const char *const finding_kind_names[FINDING_KINDS];

struct finding_text {
    const char *title;
    char stake[112];    // such as "1.20 s at stake (45.0% of active time)"
    char evidence[768]; // printable
    const char *advice;
    enum metric metric; // whose flame graph shows it
};

// Such as "1.20 s", or "an estimated 1.20 s".
struct number_text finding_stake(const struct finding *finding, const struct findings *all);
struct finding_text finding_describe(const struct finding *finding, const struct findings *all);
