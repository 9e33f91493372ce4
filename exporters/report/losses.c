#include "exporters/report/losses.h"

#include "stackmerge/state/process_state.h"

#include <inttypes.h>
#include <stdarg.h>

__attribute__((format(printf, 2, 3))) static void say(struct loss_sentences *losses, const char *format,
                                                      ...) {
    struct loss_sentence *sentence = &losses->sentences[losses->count++];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(sentence->text, sizeof sentence->text, format, arguments);
    va_end(arguments);
    text_make_printable(sentence->text); // it may have been cut within a character
    sentence->explains = false;
}

static void say_count(struct loss_sentences *losses, int64_t count, const struct loss_info *what) {
    if (count == 1)
        say(losses, "1 %s was %s.", what->one ? what->one : "operation", what->meaning);
    else if (count)
        say(losses, "%s %s were %s.", text_of_count(count).text, what->many ? what->many : "operations",
            what->meaning);
}

static int64_t count_under(const struct profile *profile, const char *marker) {
    int64_t count = 0;
    for (uint32_t id = 0, samples = profile_sizes(profile).samples; id < samples; id++)
        if (profile_stack_is_under(profile, profile_sample(profile, id)->stack, marker))
            count += profile_sample(profile, id)->values[METRIC_COUNT];
    return count;
}

void losses_describe(struct loss_sentences *losses, const struct profile *profile) {
    losses->count = 0;
    for (enum loss loss = 0; loss < LOSSES; loss++)
        say_count(losses, profile_loss(profile, loss), &loss_infos[loss]);
    for (uint32_t loss = LOSSES; loss < profile_sizes(profile).measures[MEASURE_LOSS]; loss++)
        if (profile_loss(profile, loss))
            say(losses, "the loss counter \"%s\" is at %s; a newer cuflame can say what it means.",
                profile_measure(profile, MEASURE_LOSS, loss)->name,
                text_of_count(profile_loss(profile, loss)).text);
    say_count(losses, count_under(profile, MARKER_UNATTRIBUTED),
              &(struct loss_info){.meaning = "counted under " MARKER_UNATTRIBUTED ", for want of a stack"});
    say_count(losses, count_under(profile, MARKER_OTHER),
              &(struct loss_info){.meaning = "counted under " MARKER_OTHER ", because a table was full"});
    if (profile_paused_ns(profile))
        say(losses, "%s%s went unrecorded, while another profiler ran or cuflame was paused.",
            text_of_duration(profile_paused_ns(profile)).text,
            profile_sizes(profile).processes > 1 ? ", added up over the processes," : "");
    size_t unfinished = 0;
    size_t running = 0;
    for (uint32_t id = 0; id < profile_sizes(profile).processes; id++) {
        const struct process *process = profile_process(profile, id);
        bool still_runs = !process->complete && !process->ending && process->heartbeat &&
                          !process_is_overdue(process, clock_ns(CLOCK_REALTIME)) && !process_is_gone(process);
        running += still_runs;
        if (!process->complete && !still_runs && ++unfinished <= MAX_LISTED_PROCESSES)
            say(losses,
                "pid %" PRId64 " on %.256s made no last save; work after its first %s may be missing.",
                process->pid, process->host, text_of_duration(process->end_ns - process->start_ns).text);
    }
    if (unfinished > MAX_LISTED_PROCESSES)
        say(losses, "%zu more made no last save.", unfinished - MAX_LISTED_PROCESSES);
    if (unfinished) {
        say(losses, "Such a process has stopped reporting, lost CUPTI, or was killed, as the workers of a "
                    "multiprocessing pool are unless it is closed and joined.");
        losses->sentences[losses->count - 1].explains = true;
    } else if (running) {
        say(losses, "The job still runs; this is what it has recorded so far.");
        losses->sentences[losses->count - 1].explains = true;
    }
}

void losses_print(const struct terminal *terminal, const struct profile *profile, const char *about,
                  bool empty_line_first) {
    struct loss_sentences losses;
    losses_describe(&losses, profile);
    if (losses.count && empty_line_first)
        (void)fputc('\n', terminal->out);
    for (const struct loss_sentence *at = losses.sentences; at < losses.sentences + losses.count; at++) {
        if (at->explains)
            text_paragraph(terminal, STYLE_PLAIN, "%s", at->text);
        else
            text_paragraph(terminal, STYLE_WARNING, "Warning: %s%s%s", about ? about : "", about ? ", " : "",
                           at->text);
    }
}
