#include "cli/console/options.h"

#include "base/error.h"
#include "base/parse.h"
#include "base/prefix.h"
#include "cli/console/terminal.h"
#include "stackmerge/rules/own_code.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void options_fail(const char *format, ...) {
    struct error error;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error.text, sizeof error.text, format, arguments);
    va_end(arguments);
    error_print("%s", error.text);
    exit(EXIT_TROUBLE);
}

// Returns whether that changed it. A value after '=' stays as it is.
static bool lower_name(char *option) {
    bool changed = false;
    for (char *at = option; *at && *at != '='; at++) {
        char lower = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
        changed = changed || lower != *at;
        *at = lower;
    }
    return changed;
}

static int read_option(int argc, char **argv, const struct options *options) {
    opterr = 0;
    int option = getopt_long(argc, argv, options->short_options, options->long_options, NULL);
    if (option == '?' && !optopt && lower_name(argv[optind - 1])) {
        optind--;
        option = getopt_long(argc, argv, options->short_options, options->long_options, NULL);
    }
    if (option == 'h') {
        (void)fputs(options->help, stdout);
        exit(0);
    }
    if (option == ':')
        options_fail("the option %s needs a value; see cuflame %s --help", argv[optind - 1], argv[0]);
    if (option == '?' && optopt && !starts_with(argv[optind - 1], "--"))
        options_fail("unknown option -%c; see cuflame %s --help", optopt, argv[0]);
    if (option == '?')
        options_fail("unknown option %s; see cuflame %s --help", argv[optind - 1], argv[0]);
    return option;
}

static void add_own(const char *pattern) {
    const char *sign = *pattern == '!' ? "!" : "";
    pattern += strlen(sign);
    char folder[PATH_MAX];
    if (!*pattern || strstr(pattern, OWN_SEPARATOR))
        options_fail("--own needs one package, folder or library, without a colon, not \"%s\"", pattern);
    bool is_relative = fnmatch(".?(.)?(/*)", pattern, FNM_EXTMATCH) == 0;
    if (is_relative && !realpath(pattern, folder))
        options_fail("--own %s: %m", pattern);
    const char *before = getenv(ENV_OWN);
    char *all;
    if (asprintf(&all, "%s%s%s%s", before ? before : "", before ? OWN_SEPARATOR : "", sign,
                 is_relative ? folder : pattern) < 0 ||
        setenv(ENV_OWN, all, true) < 0)
        options_fail("out of memory");
    free(all);
}

int options_next(int argc, char **argv, const struct options *options) {
    int option;
    while ((option = read_option(argc, argv, options)) == OPTION_OWN)
        add_own(optarg);
    return option;
}

size_t options_read_top(const char *text) {
    int64_t top = parse_count(text);
    if (top < 1)
        options_fail("--top needs a whole number above 0, not \"%s\"", text);
    return (size_t)top;
}

size_t options_check_label(const char *text) {
    size_t key_length = strcspn(text, "=");
    if (!key_length || !text[key_length])
        options_fail("the label \"%s\" is not of the form KEY=VALUE", text);
    return key_length;
}

void options_take_export_word(struct export_words *words, int option, const char *value) {
    if (option == 'f')
        words->format = value;
    else if (option == 'm')
        words->metric = value;
    else if (option == 'F')
        words->frames = value;
    else if (option == 'g')
        words->group_key = value;
    else if (option == 'S')
        words->reads_source = false;
    else
        words->path = strcmp(value, "-") == 0 ? NULL : value;
}
