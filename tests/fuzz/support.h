// What the fuzzers share. A property that does not hold aborts, which libFuzzer reports with the input.
#pragma once

#include "base/gzip.h"
#include "base/memory_stream.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fail_property(#condition, __FILE__, __LINE__))

__attribute__((noreturn)) void fail_property(const char *condition, const char *file, int line);
// Returns whether `result` is a failure, which must then have a message. Clear `error` before the call.
bool is_refusal(int result, const struct error *error);
// Returns the stream to print to.
FILE *text_begin(struct memory_stream *rendering);
// `result` is the writer's, and must be 0. The caller frees the text.
char *text_finish(struct memory_stream *rendering, int result);
// These two free the text.
void require_json(char *text);
void require_fit_for_terminal(char *text);
// The text as the commands get it from a file. False if they refuse it; free `text` after either.
bool read_input(const uint8_t *data, size_t size, struct bytes *text);
