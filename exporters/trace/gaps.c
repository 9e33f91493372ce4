#include "exporters/trace/gaps.h"

#include "exporters/report/losses.h"

#include <inttypes.h>
#include <stdarg.h>

__attribute__((format(printf, 3, 4))) static void say(struct trace_gaps *gaps, int64_t time_ns,
                                                      const char *format, ...) {
    struct trace_gap *gap = &gaps->all[gaps->count++];
    gap->time_ns = time_ns;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(gap->text, sizeof gap->text, format, arguments);
    va_end(arguments);
}

struct trace_gaps trace_gaps_of(const struct trace *trace, const struct trace_source *source) {
    const struct trace_state *state = &source->state;
    int64_t origin_ns = trace->span.start_ns;
    struct trace_gaps gaps = {0};
    char why[64] = "could not be written any further";
    if (state->stop == TRACE_AT_LIMIT)
        (void)snprintf(why, sizeof why, "reached its limit of %s", text_of_bytes(state->limit).text);
    if (state->left_out)
        say(&gaps, state->first_left_out_ns, "%s, and left out %s %s that ended from %s to %s.", why,
            text_of_count(state->left_out).text, state->left_out == 1 ? "event" : "events",
            text_of_moment(state->first_left_out_ns - origin_ns).text,
            text_of_moment(state->last_left_out_ns - origin_ns).text);
    else if (state->stop != TRACE_GOING)
        say(&gaps, source->process.end_ns, "%s, and left out only readings of counters.", why);
    if (source->is_cut)
        say(&gaps, source->process.start_ns,
            "is cut short: its file should have %s, and the events at its end are missing.",
            text_of_bytes(state->size).text);
    else if (!state->complete)
        say(&gaps, source->process.end_ns,
            "is cut short: the process made no last save, so events near and after %s may be missing.",
            text_of_moment(source->process.end_ns - origin_ns).text);
    if (state->dropped)
        say(&gaps, source->process.start_ns, "lacks %s dropped %s; `cuflame summary` says why.",
            text_of_count(state->dropped).text, state->dropped == 1 ? "event" : "events");
    return gaps;
}

void trace_gaps_print(const struct terminal *terminal, const struct trace *trace) {
    size_t lacking = 0;
    for (size_t id = 0; id < trace->source_count; id++) {
        const struct process *process = &trace->sources[id].process;
        struct trace_gaps gaps = trace_gaps_of(trace, &trace->sources[id]);
        lacking += gaps.count > 0;
        for (size_t i = 0; i < gaps.count && lacking <= MAX_LISTED_PROCESSES; i++)
            text_paragraph(terminal, STYLE_WARNING, "Warning: the trace of pid %" PRId64 " on %.256s %s",
                           process->pid, process->host, gaps.all[i].text);
    }
    if (lacking > MAX_LISTED_PROCESSES)
        text_paragraph(terminal, STYLE_WARNING,
                       "Warning: %zu more lack events; `cuflame trace --json` lists them all.",
                       lacking - MAX_LISTED_PROCESSES);
}
