// A status in words, for the terminal, the finding and the pages. All text is printable.
#pragma once

#include "stackmerge/analysis/status/status.h"
#include "stackmerge/view/view.h"

// Where a stack is.
struct place {
    char line[320];            // the user's innermost, or else the innermost of any; "" for no stack
    const struct frame *frame; // that line's, or NULL
    char within[200];          // the kernel, the call or the library's function below it; or ""
};

struct place place_of_stack(const struct heartbeat *heartbeat, uint32_t stack);
// That of the thread that matters most.
struct place place_of_row(const struct status_row *row);

// The frames that a person wants of such a stack: all of Python's, if it has any.
enum view_kind status_view_of(const struct heartbeat *heartbeat, uint32_t stack);
// 0 if it is not known.
int64_t status_step_of(const struct status_row *row);

struct sentence {
    char text[768];
};

// Such as "at train.py:main:12, in cudaMemcpy", "compiling, at ..." or "waiting for rank 1, at ...".
struct sentence describe_row(const struct status_job *job, const struct status_row *row);
// The rows with that one's stack: "rank 1", or "ranks 0, 2 to 7".
struct sentence describe_group(const struct status_job *job, const struct status_row *like);
// Such as "The kernel spin, launched at job.py:main:3, has run for 7.00 s."
struct sentence describe_launch(const struct heartbeat *heartbeat, const struct heartbeat_launch *launch);

// For a job that is stuck.
struct hang_words {
    struct place place; // of the launch or the line to blame
    int64_t quiet_ns, step_ns;
    bool is_over; // the job has not been heard from since
    char evidence[768], advice[512];
};

void describe_hang(struct hang_words *words, const struct status_job *job);
const char *hang_title(const struct hang_words *words);
// Such as "no progress for 7.20 s".
struct number_text hang_stake(const struct hang_words *words);
