#include "stage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *stage_argument = "";

static char ptx[4096];
static CUcontext context;
static CUfunction kernel;

void stage_check(int result, const char *call) {
    if (result != 0) {
        (void)fprintf(stderr, "%s gave %d\n", call, result);
        exit(1);
    }
}

void stage_start(void) {
    CUmodule module;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    stage_attach();
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&kernel, module, "spin"));
}

void stage_attach(void) {
    CHECK(cuCtxSetCurrent(context));
}

CUresult stage_try_launch(uint64_t ns, CUstream stream) {
    return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&ns}, NULL);
}

void stage_launch(int count) {
    for (int i = 0; i < count; i++)
        CHECK(stage_try_launch(1000, NULL));
}

pthread_t stage_thread(void *(*run)(void *), void *argument, size_t stack_bytes) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    if (stack_bytes)
        CHECK(pthread_attr_setstacksize(&attributes, stack_bytes));
    CHECK(pthread_create(&thread, &attributes, run, argument));
    pthread_attr_destroy(&attributes);
    return thread;
}

long stage_number(void) {
    return strtol(stage_argument, NULL, 10);
}

int main(int argc, char **argv) {
    FILE *file = fopen(SPIN_PTX, "re");
    size_t length = file ? fread(ptx, 1, sizeof ptx - 1, file) : 0;
    if (!file || fclose(file) != 0 || !length || argc < 2 || setvbuf(stdout, NULL, _IOLBF, 0) != 0)
        return 2;
    stage_argument = argc > 2 ? argv[2] : "";
    for (const struct scene *scene = scenes; scene->name; scene++) {
        if (strcmp(scene->name, argv[1]) == 0) {
            scene->play();
            puts("done");
            return 0;
        }
    }
    return 2;
}
