// What the unit tests share: cmocka, seeded randomness, and profiles from and to text.
#pragma once

#include "base/gzip.h"
#include "stackmerge/view/view.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

// A Unix time, in 2026.
#define SOME_TIME_NS INT64_C(1790000000000000000)

void random_seed(uint64_t seed);
uint32_t random_below(uint32_t limit);

// `path` is native frames and then a kernel, with ';' between them.
uint32_t stack_from(struct profile *profile, const char *path);
void add_kernel(struct profile *profile, const char *path, int64_t ns);
// Adds random operations, series and losses. What is added depends on the seed alone, not on the limits.
void fill_randomly(struct profile *profile, uint64_t seed, int operations);
int64_t total_of(const struct profile *profile, enum metric metric);

// The caller frees these. The description has every value and no id, so equal profiles have equal ones.
char *describe_profile(const struct profile *profile);
char *folded_text(const struct profile *profile, enum metric metric, enum view_kind frames);
char *json_text(const struct profile *profile);

// The caller frees the data.
struct bytes read_file(const char *path);

// Frees `actual`.
void assert_text(char *actual, const char *expected);
void assert_same_profile(const struct profile *left, const struct profile *right);
