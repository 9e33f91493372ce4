#include "exporters/report/report_parts.h"

#include <errno.h>

static int write_form(const struct terminal *terminal, const struct report *report) {
    enum report_form form = report->request->form;
    if (form == REPORT_JSON)
        return report_write_json(terminal->out, report);
    if (form == REPORT_BRIEF && report->summary.metric != METRIC_FOLDED)
        return report_print_brief(terminal, report);
    int result = report_print_tables(terminal, report);
    if (result == 0 && form == REPORT_HISTOGRAMS)
        report_print_histograms(terminal, report);
    return result;
}

int report_write(const struct terminal *terminal, const struct profile *profile,
                 const struct report_request *request) {
    struct steps steps = request->steps ? *request->steps : (struct steps){0};
    struct profile *labelled = request->steps ? NULL : phases_label(profile, &steps);
    const struct profile *whole = request->steps ? profile : labelled;
    struct report report = {request, .is_steady = request->phase == PHASE_CHOICE_DEFAULT
                                                      ? request->form != REPORT_JSON
                                                      : request->phase == PHASE_CHOICE_STEADY};
    struct profile *steady = whole && report.is_steady ? phases_keep_steady(whole) : NULL;
    report.profile = report.is_steady ? steady : whole;
    report.source = request->reads_source ? source_text_new(profile) : NULL;
    int result = report.profile ? answer_build(&report.answer, whole, steps, request->group_key) : -ENOMEM;
    if (result == 0) {
        answer_describe(&report.text, &report.answer);
        result = summary_build(&report.summary, report.profile, DEFAULT_METRIC, request->group_key);
    }
    struct tasks of_all_phases = {0};
    report.tasks = report.is_steady ? &report.answer.tasks : &of_all_phases;
    if (result == 0 && !report.is_steady)
        result = tasks_build(&of_all_phases, whole, false);
    if (result == 0)
        result = write_form(terminal, &report);
    tasks_free(&of_all_phases);
    summary_free(&report.summary);
    answer_free(&report.answer);
    source_text_free(report.source);
    profile_free(steady);
    profile_free(labelled);
    return result;
}
