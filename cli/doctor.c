#include "cli/commands.h"
#include "cli/console/options.h"
#include "cli/console/terminal.h"
#include "collector/host/discovery/discovery.h"
#include "collector/host/discovery/hooks.h"
#include "collector/sources/counters/sampler/pm_sampler.h"
#include "collector/stacks/python/layout.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define ASK_PYTHON \
    " -c 'import sys; print(sys.version.replace(chr(10), \" \")); print(\":\".join(sys.path))' 2>/dev/null"

enum { NEWEST_CUDA = 13000 };

static const struct options options = {
    ":h", (const struct option[]){{"help", no_argument, NULL, 'h'}, {0}},
    "usage: cuflame doctor\n\n"
    "Checks the driver, CUPTI, hardware counters, libunwind, libcurl and the Python\n"
    "on the PATH, and says how to fix each. Exits with 1 if cuflame cannot record.\n"};

enum verdict { GOOD, IMPAIRED, BROKEN };

struct checkup {
    struct terminal terminal;
    bool broken;
    bool has_gpu;
    int driver_version;
    void *cupti; // NULL unless it works
    struct capabilities capabilities;
    char python_path[4 * PATH_MAX];
};

static void say(struct checkup *checkup, enum verdict verdict, const char *subject, const char *text) {
    static const char *const words[] = {[GOOD] = "ok", [IMPAIRED] = "warning", [BROKEN] = "FAILED"};
    text_paragraph(&checkup->terminal, verdict == GOOD ? STYLE_PLAIN : STYLE_WARNING, "[%s] %s: %s",
                   words[verdict], subject, text);
    checkup->broken = checkup->broken || verdict == BROKEN;
}

static void check_collector(struct checkup *checkup) {
    char path[PATH_MAX];
    struct error error;
    if (discovery_find_collector(path, &error) < 0)
        say(checkup, BROKEN, "libcuflame", error.text);
    else if (!dlopen(path, RTLD_NOW | RTLD_LOCAL))
        say(checkup, BROKEN, "libcuflame", dlerror());
    else
        say(checkup, GOOD, "libcuflame", path);
    const char *other = injection_of_other_tool();
    if (other) {
        error_set(&error, 0, "it loads another tool, %s; unset it to record", other);
        say(checkup, BROKEN, ENV_INJECTION, error.text);
    }
    unsetenv(ENV_INJECTION);
}

static void check_python(struct checkup *checkup) {
    char version[256] = "";
    // NOLINTNEXTLINE(cert-env33-c,bugprone-command-processor): the command is a constant
    FILE *answer = popen("python3" ASK_PYTHON " || python" ASK_PYTHON, "re");
    if (answer && fgets(version, sizeof version, answer) &&
        fgets(checkup->python_path, sizeof checkup->python_path, answer))
        checkup->python_path[strcspn(checkup->python_path, "\n")] = '\0';
    if (answer)
        pclose(answer);
    struct error note;
    int length = (int)strcspn(version, " \n");
    bool readable = python_layout_for(version) != NULL;
    if (!*version)
        error_set(&note, 0, "none is on the PATH; other programs can be profiled without it");
    else if (readable)
        error_set(&note, 0, "%.*s", length, version);
    else if (python_is_later(version))
        error_set(&note, 0, "%.*s is newer than this cuflame: it may get lines, but no labels or modules",
                  length, version);
    else
        error_set(&note, 0,
                  "%.*s gets native stacks only; use CPython " PYTHON_VERSIONS " to see Python lines", length,
                  version);
    say(checkup, readable ? GOOD : IMPAIRED, "Python", note.text);
}

static int describe_driver(struct checkup *checkup, struct error *note) {
    struct library driver;
    int result = discovery_open_driver(&driver, &checkup->driver_version, note);
    if (result < 0)
        return result;
    int (*initialise)(unsigned) = dlsym(driver.handle, "cuInit");
    int (*count_devices)(int *) = dlsym(driver.handle, "cuDeviceGetCount");
    int devices = 0;
    int failure = initialise && count_devices ? initialise(0) : -1;
    if (failure || count_devices(&devices) != 0 || !devices)
        return error_set(note, -ENODEV,
                         "it offers no GPU (cuInit gave %d); check nvidia-smi and CUDA_VISIBLE_DEVICES",
                         failure);
    checkup->has_gpu = true;
    checkup->capabilities = discovery_capabilities(&driver);
    return error_set(note, 0, "CUDA %d.%d, %d %s", checkup->driver_version / 1000,
                     checkup->driver_version % 1000 / 10, devices, devices == 1 ? "GPU" : "GPUs");
}

static void ignore_callback(void) {}

static int describe_cupti(struct checkup *checkup, struct error *note) {
    struct library cupti;
    int result = discovery_open_cupti(&cupti, checkup->driver_version ? checkup->driver_version : NEWEST_CUDA,
                                      checkup->capabilities, checkup->python_path, note);
    if (result < 0)
        return result;
    int (*subscribe)(void **, void (*)(void), void *) = dlsym(cupti.handle, "cuptiSubscribe");
    int (*unsubscribe)(void *) = dlsym(cupti.handle, "cuptiUnsubscribe");
    int (*result_string)(int, const char **) = dlsym(cupti.handle, "cuptiGetResultString");
    if (!subscribe || !unsubscribe || !result_string)
        return error_set(note, -ENOSYS, "%s is not CUPTI; set " ENV_CUPTI " to the path of libcupti.so",
                         cupti.path);
    if (!checkup->has_gpu)
        return error_set(note, 0, "%s (not tried, for want of a GPU)", cupti.path);
    void *subscriber;
    int failure = subscribe(&subscriber, ignore_callback, NULL);
    const char *name = "an unknown error";
    if (failure) {
        result_string(failure, &name);
        return error_set(note, -EIO,
                         "%s refuses with %s; end any other profiler, or set " ENV_CUPTI
                         " to a CUPTI that suits the driver",
                         cupti.path, name);
    }
    unsubscribe(subscriber);
    checkup->cupti = cupti.handle;
    return error_set(note, 0, "%s", cupti.path);
}

static void check_counters(struct checkup *checkup) {
    struct error note = {"out of memory"};
    struct pm_sampler *sampler = pm_sampler_new(checkup->cupti);
    bool works = sampler && pm_sampler_open(sampler, 0, &note) == 0 &&
                 pm_sampler_start(sampler, &note) == 0 && pm_sampler_stop(sampler, &note) == 0;
    pm_sampler_free(sampler);
    if (!works)
        error_set(&note, 0, "%s. Only --counters needs them.", note.text);
    say(checkup, works ? GOOD : IMPAIRED, "hardware counters",
        works ? "the first GPU's can be read" : note.text);
}

static void check_library(struct checkup *checkup, const char *name,
                          int (*open)(struct library *, struct error *), const char *without) {
    struct library library;
    struct error note;
    bool found = open(&library, &note) == 0;
    if (!found)
        error_set(&note, 0, "%s. %s", note.text, without);
    say(checkup, found ? GOOD : IMPAIRED, name, found ? library.path : note.text);
}

int command_doctor(int argc, char **argv) {
    options_next(argc, argv, &options);
    if (optind < argc)
        options_fail("doctor takes no argument, but got \"%s\"", argv[optind]);
    struct checkup checkup = {.terminal = terminal_of(stdout)};
    struct error note;
    check_collector(&checkup);
    check_python(&checkup);
    struct hook_list hooks = hooks_allowed();
    if (hooks_check(&note) < 0)
        say(&checkup, IMPAIRED, "hooks", note.text);
    say(&checkup, GOOD, "hooks", *hooks.text ? hooks.text : "none");
    say(&checkup, describe_driver(&checkup, &note) < 0 ? BROKEN : GOOD, "driver", note.text);
    say(&checkup, describe_cupti(&checkup, &note) < 0 ? BROKEN : GOOD, "CUPTI", note.text);
    if (checkup.cupti)
        check_counters(&checkup);
    if (USES_LIBUNWIND)
        check_library(&checkup, "libunwind", discovery_open_libunwind,
                      "Without it, stacks have Python frames only.");
    else
        say(&checkup, GOOD, "libunwind", "not needed on this processor");
    check_library(&checkup, "libcurl", discovery_open_libcurl,
                  "Without it, neither --push nor the Dask plugin works.");
    text_paragraph(&checkup.terminal, STYLE_BOLD, "%s",
                   checkup.broken ? "cuflame cannot record here, but summary and export work."
                                  : "cuflame can record here.");
    return terminal_finish(checkup.broken);
}
