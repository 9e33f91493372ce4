// Programs that meet cuflame at a bad moment, for the stand-in.
// usage: awkward_host load LIBRARY | embed LIBPYTHON SOURCE | fork | late-handler
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static CUfunction kernel;

void *launch_once(void *unused);

void *launch_once(void *unused) {
    CUcontext context;
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&(uint64_t){1}}, NULL);
    return unused;
}

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static void descend(unsigned route, int depth) {
    if (!depth) {
        launch_once(NULL);
    } else if (route & 1) {
        descend(route >> 1, depth - 1);
        __asm__ volatile("nop");
    } else {
        descend(route >> 1, depth - 1);
        __asm__ volatile("nop; nop");
    }
}

static void *launch_from_new_stacks(void *unused) {
    for (unsigned route = 0;; route++)
        descend(route, 16);
    return unused;
}

// Each child needs the loader's lock.
static int fork_often(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, launch_from_new_stacks, NULL);
    int status = 0;
    for (int i = 0; i < 500 && status == 0; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(20);
            _exit(!dlopen("libm.so.6", RTLD_NOW));
        }
        waitpid(child, &status, 0);
    }
    return status != 0;
}

static void launch_at_exit(void) {
    launch_once(NULL);
    launch_once(NULL);
}

static int embed(const char *library, const char *source) {
    void *python = dlopen(library, RTLD_NOW | RTLD_GLOBAL);
    void (*initialise)(void) = python ? dlsym(python, "Py_Initialize") : NULL;
    int (*run)(const char *) = python ? dlsym(python, "PyRun_SimpleString") : NULL;
    if (!initialise || !run)
        return 1;
    initialise();
    return run(source) != 0;
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "late-handler") == 0 && atexit(launch_at_exit) != 0)
        return 1;
    cuInit(0);
    cuModuleGetFunction(&kernel, NULL, "kernel");
    launch_once(NULL);
    if (strcmp(mode, "load") == 0 && argc == 3)
        return !dlopen(argv[2], RTLD_NOW);
    if (strcmp(mode, "embed") == 0 && argc == 4)
        return embed(argv[2], argv[3]);
    if (strcmp(mode, "fork") == 0)
        return fork_often();
    return 0;
}
