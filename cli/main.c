#include "base/error.h"
#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name, *purpose;
    int (*function)(int, char **);
} commands[] = {
    {"run", "run a command and record the GPU work of it and its children", command_run},
    {"attach", "record a process that was started with run --dormant", command_attach},
    {"status", "show what a running job is doing, and where it is stuck", command_status},
    {"summary", "show where the GPU time went", command_summary},
    {"export", "write a flame graph page, folded stacks, pprof, Perfetto and more", command_export},
    {"diff", "show what changed between two runs, or fail if GPU time grew", command_diff},
    {"trace", "list single kernels, copies and calls, after run --trace", command_trace},
    {"serve", "take what run --push sends, keep it, and show it live", command_serve},
    {"doctor", "check that this machine can record, and say how to fix it", command_doctor},
};

enum { COMMANDS = sizeof commands / sizeof *commands };

static void print_usage(FILE *out) {
    (void)fputs("cuflame shows which line of your code put work on the GPU.\n\n"
                "usage: cuflame COMMAND [--help]\n\n",
                out);
    for (size_t i = 0; i < COMMANDS; i++)
        (void)fprintf(out, "  %-9s %s\n", commands[i].name, commands[i].purpose);
    (void)fputs("\nexample:\n"
                "  cuflame run -o out -- python train.py\n"
                "  xdg-open out/report.html\n",
                out);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_TROUBLE;
    }
    for (size_t i = 0; i < COMMANDS; i++)
        if (strcasecmp(argv[1], commands[i].name) == 0)
            return commands[i].function(argc - 1, argv + 1);
    for (size_t i = 0; i < COMMANDS && argc == 3 && strcasecmp(argv[1], "help") == 0; i++)
        if (strcasecmp(argv[2], commands[i].name) == 0)
            return commands[i].function(2, (char *[]){argv[2], "--help", NULL});
    if (strcasecmp(argv[1], "--help") == 0 || strcasecmp(argv[1], "-h") == 0 ||
        strcasecmp(argv[1], "help") == 0) {
        print_usage(stdout);
        return 0;
    }
    if (strcasecmp(argv[1], "--version") == 0) {
        puts("cuflame " CUFLAME_VERSION);
        return 0;
    }
    error_print("unknown %s \"%s\"; see cuflame --help", *argv[1] == '-' ? "option" : "command", argv[1]);
    return EXIT_TROUBLE;
}
