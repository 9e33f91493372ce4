#include "cli/launcher/run_report.h"

#include "cli/console/terminal.h"
#include "cli/inputs/runs.h"
#include "collector/host/discovery/discovery.h"
#include "exporters/formats/export.h"
#include "exporters/page/html.h"
#include "exporters/report/report.h"
#include "stackmerge/rules/frame_role.h"
#include "stackmerge/rules/own_code.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define PLAIN_IN_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789./_-+=:,@"

// Those that print_next_steps and the empty line above the summary take.
enum { OTHER_LINES = 6, TRACE_LINES = 3 };

static void find_why_nothing(struct error *why, const struct run *run, const struct run_notes *notes,
                             int wait_status) {
    struct library driver;
    int version;
    if (notes->had_no_room)
        error_set(why, 0, "a process could not save, since the output folder had no room");
    else if (notes->failed)
        error_set(why, 0, "%s",
                  *notes->unheard ? notes->unheard
                                  : "a process could not record or save, and said why on stderr");
    else if (run->is_attached && !notes->started)
        error_set(why, 0, "recording begins once the kernels that are running have ended, and one has not");
    else if (run->is_attached)
        error_set(why, 0, "the process ran no kernel, copy or memset meanwhile");
    else if (notes->started)
        error_set(why, 0, "the command started CUDA, but ran no kernel, copy or memset");
    else if (discovery_open_driver(&driver, &version, why) < 0)
        return;
    else if (wait_status)
        error_set(why, 0, "the command failed, and had not started CUDA");
    else
        error_set(why, 0,
                  "by the command's end, no process started CUDA with cuflame's variables in its "
                  "environment; if one should have, run `cuflame doctor`");
}

// Other programs write a report.html too.
static bool is_free_or_ours(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return errno == ENOENT;
    char start[sizeof HTML_START] = "";
    bool is_ours = read(descriptor, start, sizeof start - 1) > 0 && strcmp(start, HTML_START) == 0;
    close(descriptor);
    return is_ours;
}

// Also when it is empty, so that an earlier run's is not taken for this one's. Returns its name, or NULL.
static const char *write_page(const struct run *run, const struct profile *profile, const struct steps *steps,
                              const char *notes) {
    static char name[RUN_ID_SIZE + 32] = "report.html";
    char path[PATH_MAX + sizeof name];
    (void)snprintf(path, sizeof path, "%s/%s", run->folder, name);
    if (run_marks_find_other(run)) // which would replace it
        (void)snprintf(name, sizeof name, "report-%s.html", run->id);
    else if (!is_free_or_ours(path))
        (void)snprintf(name, sizeof name, "cuflame-report.html");
    (void)snprintf(path, sizeof path, "%s/%s", run->folder, name);
    struct error error;
    bool only_waits = profile_has_mpi_calls(profile) && !profile_has_metric(profile, METRIC_GPU_TIME);
    struct export_request request = {
        EXPORT_HTML, .page = {.reading = {.metric = only_waits ? METRIC_HOST_TIME : METRIC_GPU_TIME},
                              .notes = notes,
                              .steps = steps,
                              .reads_source = !run->hides_source}};
    if (export_replace(path, profile, &request, &error) == 0)
        return name;
    bool had_earlier = is_free_or_ours(path) && unlink(path) == 0;
    if (profile_sizes(profile).samples || had_earlier)
        error_print("no report%s: %s", had_earlier ? ", and an earlier run's is removed" : "", error.text);
    return NULL;
}

enum { SHELL_WORD_SIZE = 4 * PATH_MAX + 8 };

static const char *quote(const char *text, char word[SHELL_WORD_SIZE]) {
    bool plain = !text[strspn(text, PLAIN_IN_SHELL)];
    char *end = stpcpy(stpcpy(word, plain ? "" : "'"), *text == '-' ? "./" : "");
    for (const char *at = text; *at && at < text + PATH_MAX; at++)
        end = *at == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, at, 1);
    stpcpy(end, plain ? "" : "'");
    text_make_printable(word);
    return word;
}

// These lines are for copying, so they are never broken or cut.
static void print_next_steps(const struct run *run, size_t processes, const char *page) {
    const char *folder = run->folder_as_given;
    char word[SHELL_WORD_SIZE];
    (void)fprintf(stderr, "\nFor every table:\n  cuflame summary %s --all", quote(folder, word));
    for (const char *pattern = NULL; (pattern = own_code_next(pattern));)
        (void)fprintf(stderr, " --own %s", quote(pattern, (char[SHELL_WORD_SIZE]){0}));
    (void)fprintf(stderr, "\nSaved %zu %s in %s.", processes, processes == 1 ? "profile" : "profiles", word);
    if (page)
        (void)fprintf(stderr, " For the flame graph, open this in a browser:\n  %s%s%s", word,
                      folder[strlen(folder) - 1] == '/' ? "" : "/", page);
    if (run->traces)
        (void)fprintf(stderr,
                      "\nFor single events, as a list or for ui.perfetto.dev:\n  cuflame trace %s\n"
                      "  cuflame export %s -o timeline.pftrace",
                      word, word);
    (void)fputc('\n', stderr);
}

static int print_summary(const struct run *run, const struct profile *profile) {
    struct terminal terminal = terminal_of(stderr);
    struct steps steps;
    struct profile *labelled = phases_label(profile, &steps);
    if (!labelled)
        return -ENOMEM;
    (void)fputc('\n', stderr);
    int result =
        report_write(&terminal, labelled,
                     &(struct report_request){
                         REPORT_BRIEF, .top = BRIEF_LINES - OTHER_LINES - (run->traces ? TRACE_LINES : 0),
                         .reads_source = !run->hides_source, .steps = &steps});
    const char *page = write_page(run, labelled, &steps, NULL);
    if (profile_sizes(profile).samples)
        print_next_steps(run, profile_sizes(profile).processes, page);
    profile_free(labelled);
    return result;
}

void run_report_print(const struct run *run, int wait_status) {
    struct error error;
    struct profile *profile = profile_new(NULL);
    if (!profile) {
        error_print("no summary: out of memory");
        return;
    }
    int result = runs_read(profile, INPUT_WHOLE, run->folder, run->id, &error);
    struct run_notes notes = run_notes_take(run->notes, profile);
    if (*notes.unheard)
        error_print("%s", notes.unheard);
    bool has_profiles = profile_sizes(profile).processes > 0;
    (void)profile_add_loss(profile, LOSS_PROCESSES, has_profiles && notes.lacks_process);
    if (result == 0 && has_profiles) {
        result = error_from_code(&error, print_summary(run, profile));
    } else if (result == 0) {
        find_why_nothing(&error, run, &notes, wait_status);
        if (!notes.failed || notes.had_no_room)
            error_print("nothing was recorded: %s", error.text);
        write_page(run, profile, NULL, error.text);
    }
    if (result < 0)
        error_print("no summary: %s", error.text);
    else if (run->times_mpi && !notes.failed && !wait_status && !profile_has_mpi_calls(profile))
        error_print(
            "no blocking MPI call was seen; --mpi needs an MPI that is a shared library, and " ENV_PRELOAD
            " to reach each rank");
    run_marks_end(run, has_profiles, notes.lacks_process, wait_status != 0);
    profile_free(profile);
}
