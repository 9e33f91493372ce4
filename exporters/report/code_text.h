// Code in any language, made safe to pass around. See python_text.h.
#pragma once

#include "base/source_file.h"

// As python_text_without_strings.
char *code_text_without_strings(const char *code, enum language language);
