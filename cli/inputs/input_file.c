#include "cli/inputs/input_file.h"

#include "base/gzip.h"
#include "base/prefix.h"
#include "base/utf8.h"
#include "cli/console/progress.h"
#include "exporters/formats/folded.h"
#include "exporters/formats/input_text.h"
#include "exporters/profile_json/profile_json.h"
#include "exporters/run_folder/run_folder.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define WHITESPACE " \t\r\n"

// A folded stack may begin with a brace too, as in "{lambda()#1};f 3".
static bool looks_like_json(const char *text) {
    return *text == '{' && strchr("\"}", text[1 + strspn(text + 1, WHITESPACE)]);
}

static int read_text(struct profile *into, enum input_depth depth, const char *name, struct bytes text,
                     struct error *error) {
    const char *start = text.data + (starts_with(text.data, UTF8_MARK) ? strlen(UTF8_MARK) : 0);
    start += strspn(start, WHITESPACE);
    if (!*start)
        return error_set(error, -EINVAL, "it is empty");
    if (fnmatch("*.json?(" GZIP_SUFFIX ")", name, FNM_EXTMATCH) == 0 || looks_like_json(start))
        return (depth == INPUT_WHOLE ? profile_json_read : profile_json_read_sources)(into, text.data,
                                                                                      text.size, error);
    int result = folded_read(into, text.data, error);
    if (result != FOLDED_IS_AMBIGUOUS)
        return result;
    progress_clear();
    error_print("%s: %s", name, error->text);
    return 0;
}

// The process may remove it at any moment, and without it the profile has only an older heartbeat.
static void add_heartbeat(struct profile *into, const char *path) {
    char beside[PATH_MAX];
    (void)snprintf(beside, sizeof beside, "%.*s.%s" HEARTBEAT_SUFFIX, (int)(basename(path) - path), path,
                   basename(path));
    FILE *in = fopen(beside, "re");
    if (!in)
        return;
    struct bytes text;
    struct error ignored;
    if (input_text_read(in, &text, &ignored) == 0)
        (void)profile_json_read_sources(into, text.data, text.size, &ignored);
    (void)fclose(in);
    free(text.data);
}

int input_file_read(struct profile *into, enum input_depth depth, const char *path, struct error *error) {
    bool is_stdin = strcmp(path, "-") == 0;
    const char *name = is_stdin ? "stdin" : path;
    FILE *in = is_stdin ? stdin : fopen(path, "re");
    if (!in)
        return error_set(error, -errno, "%s: %m", path);
    struct bytes text;
    int result = input_text_read(in, &text, error);
    if (!is_stdin)
        (void)fclose(in);
    if (result == 0)
        result = read_text(into, depth, name, text, error);
    free(text.data);
    if (result == 0 && !is_stdin)
        add_heartbeat(into, path);
    return result < 0 ? error_set(error, result, "%s: %s", name, error->text) : 0;
}
