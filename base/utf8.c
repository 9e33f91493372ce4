#include "base/utf8.h"

#include <stdlib.h>

static bool is_character(uint32_t code) {
    return code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
}

size_t utf8_read(const char *text, size_t size, uint32_t *code) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80) {
        *code = bytes[0];
        return 1;
    }
    *code = UTF8_REPLACEMENT;
    size_t length = 2 + (size_t)(bytes[0] >= 0xE0) + (size_t)(bytes[0] >= 0xF0);
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || length > size)
        return 1;
    uint32_t value = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 1;
        value = value << 6 | (bytes[i] & 0x3FU);
    }
    if (value < smallest[length] || !is_character(value))
        return 1;
    *code = value;
    return length;
}

size_t utf8_write(uint32_t code, char *out) {
    static const unsigned char lead[] = {0, 0, 0xC0, 0xE0, 0xF0};
    if (!is_character(code))
        code = UTF8_REPLACEMENT;
    size_t length = 1 + (size_t)(code >= 0x80) + (size_t)(code >= 0x800) + (size_t)(code >= 0x10000);
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3F));
    out[0] = (char)(lead[length] | code);
    return length;
}

bool utf8_is_valid(const char *text, size_t size) {
    for (size_t at = 0; at < size;) {
        uint32_t code;
        size_t length = utf8_read(text + at, size - at, &code);
        if (length == 1 && code == UTF8_REPLACEMENT)
            return false;
        at += length;
    }
    return true;
}

char *utf8_repair(const char *text, size_t size) {
    char *repaired = malloc(size * 3 + 1);
    if (!repaired)
        return NULL;
    char *out = repaired;
    for (size_t at = 0; at < size;) {
        uint32_t code;
        at += utf8_read(text + at, size - at, &code);
        out += utf8_write(code, out);
    }
    *out = '\0';
    return repaired;
}

bool utf8_is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}
