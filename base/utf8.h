// UTF-8 as the standard has it: no overlong forms, no surrogates, nothing past U+10FFFF.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UTF8_MARK "\xef\xbb\xbf" // the byte order mark, with which some editors begin a file

enum { UTF8_REPLACEMENT = 0xFFFD, UTF8_MAX_BYTES = 4 };

// Reads one character from `size` > 0 bytes and returns its length. A bad byte reads as U+FFFD, length 1.
size_t utf8_read(const char *text, size_t size, uint32_t *code);
// Writes at most UTF8_MAX_BYTES and returns how many. What is no character is written as U+FFFD.
size_t utf8_write(uint32_t code, char *out);
bool utf8_is_valid(const char *text, size_t size);
// A copy with U+FFFD for each bad byte, which the caller frees. NULL without memory.
char *utf8_repair(const char *text, size_t size);
// Whether the character can move the cursor, break a line or reorder the text around it.
bool utf8_is_control(uint32_t code);
