// The library's only output in the host process.
#pragma once

// Prints one line on stderr. A closed pipe there does not end the process.
__attribute__((format(printf, 1, 2))) void warn_user(const char *format, ...);
