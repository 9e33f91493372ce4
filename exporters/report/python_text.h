// Python code, made safe to pass around: strings and comments are where passwords and tokens stand.
#pragma once

// A copy with "..." for what each string holds, no comments, and "\n" to end each line, which keeps its
// number. The caller frees it. NULL without memory.
char *python_text_without_strings(const char *code);
