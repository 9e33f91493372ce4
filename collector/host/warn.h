// What the library has to tell its user. Neither a closed pipe nor a limit on the size of files ends the
// process here, and neither function is a cancellation point.
#pragma once

// Prints one line on stderr, unless a file of the program's may have taken that number.
__attribute__((format(printf, 1, 2))) void warn_user(const char *format, ...);
// As run_notes_add.
void warn_launcher(const char *folder, const char *run, const char *failure);
