// Which regular expressions are safe to hand to glibc. It has no limits of its own: a dozen characters can
// overflow its stack, or take it gigabytes or hours.
#pragma once

// NULL if it is within the limits. Otherwise what is wrong, in words that follow "the pattern".
const char *pattern_limits_check(const char *text);
