// The subject's end of tests/bench/subject.py, which describes the commands. For C and CUDA C++.
#pragma once

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void require(int holds, const char *what) {
    if (!holds) {
        (void)fprintf(stderr, "subject: %s failed\n", what);
        exit(1);
    }
}

static void call_in(const char *library, const char *name) {
    void *handle = dlopen(library, RTLD_NOW);
    void *function = handle ? dlsym(handle, name) : NULL;
    require(function != NULL, name);
    ((void (*)(void))function)();
}

// `run` works until the deadline, waits for the GPU, and returns its steps.
static int serve(const char *path, void (*begin)(void), long (*run)(double deadline)) {
    struct sockaddr_un address = {AF_UNIX, ""};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int peer = socket(AF_UNIX, SOCK_STREAM, 0);
    require(peer >= 0 && connect(peer, (struct sockaddr *)&address, sizeof address) == 0, "connect");
    FILE *commands = fdopen(peer, "r");
    require(commands != NULL, "fdopen");
    dprintf(peer, "%d\n", getpid());
    for (char line[4096]; fgets(line, sizeof line, commands);) {
        const char *verb = strtok(line, "\t\n");
        const char *first = strtok(NULL, "\t\n");
        const char *second = strtok(NULL, "\t\n");
        double start = seconds_now();
        long steps = 1;
        if (strcmp(verb, "begin") == 0)
            begin();
        else if (strcmp(verb, "run") == 0)
            steps = run(start + strtod(first, NULL));
        else if (strcmp(verb, "call") == 0)
            call_in(first, second);
        else if (strcmp(verb, "set") == 0)
            setenv(first, second ? second : "", 1);
        dprintf(peer, "%.9f %ld\n", seconds_now() - start, steps);
    }
    return fclose(commands) != 0;
}
