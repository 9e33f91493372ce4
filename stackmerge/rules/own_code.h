// The packages, folders and libraries that the user calls their own, wherever they are installed.
//
// A pattern is a shell pattern for one or more whole parts of a path. Its last part may lack the suffix, and
// a module's dots stand for slashes. The match must reach past what makes a place an installed one, such as
// site-packages: a project's name is often that of a folder above its environment too.
#pragma once

#include <stdbool.h>

#define ENV_OWN "CUFLAME_OWN" // patterns, with colons between
#define OWN_SEPARATOR ":"

enum claim { UNCLAIMED, CLAIMED, DISOWNED };

// The pattern in ENV_OWN after that one, or the first after NULL; NULL at the end. The variable is read once.
const char *own_code_next(const char *pattern);
// By the last of them that fits. One that begins with "!" disowns.
enum claim own_code_claim(const char *path);
bool own_pattern_fits(const char *pattern, const char *path);
