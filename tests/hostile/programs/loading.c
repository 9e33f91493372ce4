// Libraries that come and go, most of them at the address of the last. The argument is their folder.
#include "stage.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum { ROUNDS = 100 };

static atomic_int rounds;

static void use_plugin(const char *name) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/libhostile_%s.so", stage_argument, name);
    void *plugin = dlopen(path, RTLD_NOW);
    void (*run)(void) = plugin ? dlsym(plugin, "plugin_run") : NULL;
    if (run)
        run();
    CHECK(!run || dlclose(plugin) != 0 || dlopen(path, RTLD_NOW | RTLD_NOLOAD));
}

FRAME static void *alongside(void *unused) {
    stage_attach();
    for (int done = 0; done < ROUNDS; done++) {
        while (rounds < done)
            usleep(50);
        stage_launch(5);
    }
    return unused;
}

static void plugins(void) {
    stage_start();
    stage_launch(1);
    pthread_t thread = stage_thread(alongside, NULL, 0);
    for (; rounds < ROUNDS; rounds++) {
        use_plugin("first");
        use_plugin("second");
    }
    pthread_join(thread, NULL);
    CHECK(cuCtxSynchronize());
}

const struct scene scenes[] = {{"plugins", plugins}, {0}};
