#include "base/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

static bool is_ascii_text(char byte) {
    return (byte >= ' ' && byte <= '~') || byte == '\t' || byte == '\n' || byte == '\r';
}

const char *encoding_of(const char *data, size_t size) {
    static const struct {
        const char *mark;
        size_t size;
        const char *name;
    } marks[] = {{"\xff\xfe\0\0", 4, "UTF-32LE"},
                 {"\0\0\xfe\xff", 4, "UTF-32BE"},
                 {"\xff\xfe", 2, "UTF-16LE"},
                 {"\xfe\xff", 2, "UTF-16BE"}};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (size >= marks[i].size && memcmp(data, marks[i].mark, marks[i].size) == 0)
            return marks[i].name;
    for (size_t low = 0; low < 2 && size >= 4; low++)
        if (is_ascii_text(data[low]) && is_ascii_text(data[2 + low]) && !data[1 - low] && !data[3 - low])
            return low ? "UTF-16BE" : "UTF-16LE";
    return NULL;
}

size_t encoding_line_at(const char *data, size_t offset) {
    size_t line = 1;
    for (size_t i = 0; i < offset; i++)
        line += data[i] == '\n';
    return line;
}

int encoding_convert(const char *data, size_t size, struct bytes *converted, struct error *error) {
    const char *name = encoding_of(data, size);
    if (!name)
        return 0;
    iconv_t converter = iconv_open("UTF-8", name);
    if (converter == (iconv_t)-1)
        return error_set(error, -ENOTSUP, "it is %s, which this system's iconv lacks; save it as UTF-8",
                         name);
    size_t room = size / 2 * 3;
    char *text = malloc(room + 1);
    char *end = text;
    int result = error_from_profile(error, text ? 0 : -ENOMEM);
    if (text && iconv(converter, (char **)&data, &size, &end, &room) == (size_t)-1)
        result = error_set(error, -EINVAL, "line %zu is cut short or is not %s, as the text before it is",
                           encoding_line_at(text, (size_t)(end - text)), name);
    iconv_close(converter);
    if (!text || result < 0) {
        free(text);
        return result;
    }
    *end = '\0';
    *converted = (struct bytes){text, (size_t)(end - text)};
    return 0;
}
