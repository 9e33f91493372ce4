#include "base/files.h"
#include "base/parse.h"
#include "cli/commands.h"
#include "cli/console/options.h"
#include "cli/inputs/input_file.h"
#include "cli/inputs/runs.h"
#include "cli/launcher/dormant_client.h"
#include "collector/host/discovery/discovery.h"
#include "exporters/push/http_client.h"
#include "exporters/report/status_report.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SERVER_PATIENCE_NS (10 * SECOND)

static const struct options options = {
    ":h",
    (const struct option[]){{"watch", no_argument, NULL, 'w'},
                            {"json", no_argument, NULL, 'j'},
                            {"all", no_argument, NULL, 'a'},
                            {"no-source", no_argument, NULL, 'S'},
                            OWN_OPTION,
                            {"help", no_argument, NULL, 'h'},
                            {0}},
    "usage: cuflame status [DIR|URL|PID] [--watch] [--json] [--all]\n\n"
    "Shows what each process of a job is doing now, and where one is stuck: from a\n"
    "run's folder, a server (with its token in $" ENV_PUSH_TOKEN ") or a dormant\n"
    "process. By default: $" ENV_OUTPUT " or " DEFAULT_OUTPUT ", and your dormant processes.\n\n"
    "  --watch      refresh each second, until Ctrl-C\n"
    "  --all        every thread's stack\n"
    "  --no-source  leave out the text of your lines\n"
    "  --json       all of it, for programs\n" OWN_HELP};

struct asked {
    const char *source; // NULL for the default
    struct status_request request;
    bool reads_source;
};

// Without a heartbeat, only a process's samples tell its rank.
static int read_sources(void *into, const char *path, struct error *error) {
    uint32_t known = profile_sizes(into).processes;
    struct stat file;
    bool is_stream = stat(path, &file) < 0 || !S_ISREG(file.st_mode);
    int result = input_file_read(into, is_stream ? INPUT_WHOLE : INPUT_SOURCES, path, error);
    if (result < 0 || is_stream)
        return result;
    while (known < profile_sizes(into).processes && profile_process(into, known)->heartbeat)
        known++;
    if (known == profile_sizes(into).processes)
        return result;
    struct profile *whole = profile_new(NULL);
    result = whole ? input_file_read(whole, INPUT_WHOLE, path, error) : error_from_code(error, -ENOMEM);
    if (result >= 0)
        result = error_from_code(error, roster_add(into, whole));
    profile_free(whole);
    return result;
}

struct answers {
    struct profile *profile;
    uint32_t count; // its first processes have answered
};

// A dormant process answers for itself, in place of what an attachment has saved.
static int read_unless_answered(void *context, const char *path, struct error *error) {
    const struct answers *answers = context;
    for (uint32_t id = 0; id < answers->count; id++) {
        const struct process *known = profile_process(answers->profile, id);
        char ending[PROCESS_ID_SIZE];
        (void)snprintf(ending, sizeof ending, "-%s-%lld" PROFILE_SUFFIX, known->host, (long long)known->pid);
        run_make_file_name(ending);
        if (strstr(basename(path), ending))
            return 0;
    }
    return read_sources(answers->profile, path, error);
}

static int read_local(struct profile *into, const char *source, struct error *error) {
    if (!source) {
        int dormant = dormant_read_status(into, 0, error);
        if (!dormant && !input_is_folder(run_default_folder()))
            return error_set(error, -ENOENT,
                             "there is no folder %s here, and none of your processes is dormant; name a "
                             "run's folder or a server",
                             run_default_folder());
        int result = runs_visit_latest(run_default_folder(), read_unless_answered,
                                       &(struct answers){into, profile_sizes(into).processes}, error);
        return dormant ? 0 : result;
    }
    if (input_is_folder(source))
        return runs_visit_latest(source, read_sources, into, error);
    if (access(source, F_OK) < 0 && fnmatch("*([!/]):+([0-9])?(/*)", source, FNM_EXTMATCH) == 0)
        return error_set(error, -ENOENT, "there is no file %s; for a server, write http://%s", source,
                         source);
    int64_t pid = access(source, F_OK) == 0 ? -1 : parse_count(source);
    return pid > 0 && pid <= INT32_MAX ? dormant_read_status(into, (pid_t)pid, error)
                                       : read_sources(into, source, error);
}

static int write_local(const struct terminal *terminal, struct asked asked, struct error *error) {
    struct profile *profile = profile_new(NULL);
    struct status status = {0};
    int result = profile ? read_local(profile, asked.source, error) : error_from_code(error, -ENOMEM);
    if (result >= 0 && !profile_sizes(profile).processes)
        result = error_set(error, -EINVAL, "%s describes no process",
                           asked.source ? asked.source : run_default_folder());
    if (result >= 0)
        result = error_from_code(error, status_build(&status, profile, clock_ns(CLOCK_REALTIME)));
    asked.request.source = result == 0 && asked.reads_source ? source_text_new(profile) : NULL;
    // Of a dormant process nothing else is known.
    asked.request.has_all_stacks |= status.row_count == 1 && status.rows->state == PROCESS_DORMANT;
    if (result == 0)
        result = error_from_code(error, status_write(terminal, &status, &asked.request));
    source_text_free(asked.request.source);
    status_free(&status);
    profile_free(profile);
    return result;
}

static int fetch(struct memory_stream *text, const char *url, const char *query, struct error *error) {
    static struct push_target target;
    struct library libcurl;
    int result = push_target_read(&target, url, NULL, getenv(ENV_PUSH_TOKEN), error);
    if (result < 0 || (result = discovery_open_libcurl(&libcurl, error)) < 0 ||
        (result = http_client_init(libcurl.handle, error)) < 0)
        return result;
    push_target_set_route(&target, "/v1/status");
    result = memory_stream_begin(text);
    struct http_client *client = result == 0 ? http_client_new(&target) : NULL;
    struct http_reply reply = {.text = "out of memory"};
    if (client)
        http_client_get(client, query, SERVER_PATIENCE_NS, text->out, &reply);
    http_client_free(client);
    result = error_from_code(error, memory_stream_finish(text, result));
    return reply.status == 200 ? result
                               : error_set(error, -EIO, "%s gives no status: %s", target.shown, reply.text);
}

// The server judges, since silence is told by its clock.
static int write_remote(const struct terminal *terminal, struct asked asked, struct error *error) {
    char query[96];
    (void)snprintf(query, sizeof query, "format=%s&width=%zu",
                   asked.request.is_json          ? "json"
                   : asked.request.has_all_stacks ? "stacks"
                                                  : "text",
                   terminal->width);
    struct memory_stream text = {0};
    int result = fetch(&text, asked.source, query, error);
    for (char *rest = text.data; result == 0 && rest && *rest;) {
        char *line = strsep(&rest, "\n");
        text_make_printable(line);
        (void)fprintf(terminal->out, "%s\n", line);
    }
    free(text.data);
    return result;
}

static int write_status(const struct terminal *terminal, struct asked asked, struct error *error) {
    return (asked.source && strstr(asked.source, "://") ? write_remote : write_local)(terminal, asked, error);
}

// Each screen is made first and then shown at once, so that it does not flicker.
static int watch(struct terminal terminal, struct asked asked) {
    bool redraws = isatty(STDOUT_FILENO) && !asked.request.is_json;
    for (;; sleep(1)) {
        struct memory_stream screen;
        struct error error;
        int result = error_from_code(&error, memory_stream_begin(&screen));
        terminal.out = screen.out;
        result = result < 0 ? result : write_status(&terminal, asked, &error);
        bool is_whole = memory_stream_finish(&screen, 0) == 0;
        (void)printf("%s%s%s", redraws ? "\033[H\033[J" : "", is_whole ? screen.data : "",
                     redraws || asked.request.is_json ? "" : "\n");
        free(screen.data);
        if (terminal_finish(0) != 0)
            return EXIT_TROUBLE;
        if (result < 0) // the job or the server may be about to start
            error_print("%s", error.text);
    }
}

int command_status(int argc, char **argv) {
    struct asked asked = {.reads_source = true};
    bool watches = false;
    for (int option; (option = options_next(argc, argv, &options)) != -1;) {
        watches = watches || option == 'w';
        asked.request.is_json |= option == 'j';
        asked.request.has_all_stacks |= option == 'a';
        asked.reads_source &= option != 'S';
    }
    if (argc - optind > 1)
        options_fail("status takes one folder, server or process, not %d", argc - optind);
    asked.source = argv[optind];
    struct terminal terminal = terminal_of(stdout);
    if (watches)
        return watch(terminal, asked);
    struct error error;
    if (write_status(&terminal, asked, &error) < 0)
        options_fail("%s", error.text);
    return terminal_finish(0);
}
