#include "collector/settings/settings.h"

#include "base/parse.h"
#include "collector/host/command.h"
#include "collector/host/warn.h"
#include "exporters/run_folder/budget_setting.h"
#include "exporters/run_folder/counters_setting.h"
#include "exporters/run_folder/trace_setting.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *variable(const char *name, const char *fallback) {
    const char *value = getenv(name);
    return value && *value ? value : fallback;
}

int settings_read(struct settings *settings, const char *labels, struct error *error) {
    memset(settings, 0, sizeof *settings);
    settings->keeps = true;
    char unique[RUN_ID_SIZE];
    run_id_make(unique);
    (void)snprintf(settings->run, sizeof settings->run, "%s", variable(ENV_RUN, unique));
    run_make_file_name(settings->run);
    gethostname(settings->host, sizeof settings->host - 1);
    (void)snprintf(settings->pid, sizeof settings->pid, "%d", getpid());
    run_process_id_make(settings->process_id, unique);
    command_read(settings->command, sizeof settings->command);
    placement_read(&settings->placement);

    const char *given = variable(ENV_LABEL, "");
    if (snprintf(settings->label_text, MAX_LABEL_TEXT, "%s%s%s", given, *given && labels ? "," : "",
                 labels ? labels : "") >= MAX_LABEL_TEXT)
        return error_set(error, -E2BIG, ENV_LABEL " is over %d bytes long", MAX_LABEL_TEXT);
    int count = run_labels_parse(settings->label_text, settings->labels, error);
    if (count < 0)
        return error_set(error, count, ENV_LABEL ": %s", error->text);
    settings->label_count = (size_t)count;
    return 0;
}

int settings_read_detail(struct settings *settings, const char *budget, const char *counters,
                         struct error *error) {
    int result = budget_read(budget ? budget : getenv(ENV_BUDGET), &settings->budget, error);
    if (result < 0)
        return budget ? result : error_set(error, result, ENV_BUDGET ": %s", error->text);
    int is_wanted = parse_switch(ENV_COUNTERS, counters ? counters : getenv(ENV_COUNTERS), error);
    if (is_wanted > 0 && settings->budget > 0)
        is_wanted = error_set(error, -EINVAL, NO_COUNTERS_UNDER_BUDGET);
    if (is_wanted < 0)
        warn_user("recording without hardware counters: %s", error->text);
    settings->reads_counters = is_wanted > 0;
    return 0;
}

int settings_read_main(struct settings *settings, const struct settings_overrides *overrides,
                       struct error *error) {
    int result = settings_read(settings, NULL, error);
    int folder_result = run_folder_make_absolute(
        settings->folder, overrides->output ? overrides->output : variable(ENV_OUTPUT, DEFAULT_OUTPUT),
        error);
    if (folder_result < 0 || result < 0)
        return folder_result < 0 ? folder_result : result;
    result = settings_read_detail(settings, overrides->budget, overrides->counters, error);
    if (result < 0)
        return result;
    settings->saves = true;
    int64_t trace_limit = trace_limit_read(error);
    if (trace_limit > 0 && settings->budget > 0)
        trace_limit = error_set(error, -EINVAL, NO_TRACE_UNDER_BUDGET);
    if (trace_limit < 0)
        warn_user("not tracing: %s", error->text);
    else
        settings->trace_limit = trace_limit;
    const char *url = overrides->push ? overrides->push : variable(ENV_PUSH, "");
    if (!*url)
        return 0;
    result = push_target_read(&settings->push, url, getenv(ENV_PUSH_PERIOD), getenv(ENV_PUSH_TOKEN), error);
    settings->pushes = result == 0;
    if (result < 0 && !overrides->push)
        warn_user("not pushing: %s", error->text);
    return overrides->push && result < 0 ? -EDESTADDRREQ : 0;
}

int settings_push_only(struct settings *settings, const char *url, const char *period, struct error *error) {
    settings->keeps = false;
    settings->pushes = true;
    return push_target_read(&settings->push, url, period, NULL, error);
}

size_t settings_labels(const struct settings *settings, struct label labels[MAX_LABELS]) {
    size_t count = placement_labels(&settings->placement, labels);
    for (size_t i = 0; i < settings->label_count; i++)
        labels[count++] = settings->labels[i];
    return count;
}

struct process settings_process(const struct settings *settings) {
    return (struct process){settings->process_id, settings->run, settings->host, settings->command,
                            .pid = getpid()};
}

void settings_copy(struct settings *into, const struct settings *from) {
    *into = *from;
    for (size_t i = 0; i < from->label_count; i++)
        into->labels[i] = (struct label){into->label_text + (from->labels[i].key - from->label_text),
                                         into->label_text + (from->labels[i].value - from->label_text)};
}
