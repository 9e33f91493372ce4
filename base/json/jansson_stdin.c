// Stands for stdin in the static jansson, which only compares it with a file to word an error.
// cmake/system_packages.cmake has the reason.
#include <stdio.h>

FILE *jansson_stdin;
