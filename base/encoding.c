#include "base/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

const char *encoding_of(const char *data, size_t size) {
    if (size >= 4 && (memcmp(data, "\xff\xfe\0\0", 4) == 0 || memcmp(data, "\0\0\xfe\xff", 4) == 0))
        return "UTF-32";
    return size >= 2 && (memcmp(data, "\xff\xfe", 2) == 0 || memcmp(data, "\xfe\xff", 2) == 0) ? "UTF-16"
                                                                                               : NULL;
}

size_t encoding_line_at(const char *data, size_t offset) {
    size_t line = 1;
    for (size_t i = 0; i < offset; i++)
        line += data[i] == '\n';
    return line;
}

int encoding_check(const char *data, size_t size, size_t from, struct error *error) {
    const char *zero = memchr(data + from, 0, size - from);
    return zero ? error_set(error, -EINVAL,
                            "line %zu holds zero bytes, so it is no text, or is UTF-16 without a byte-order "
                            "mark; save that as UTF-8",
                            encoding_line_at(data, (size_t)(zero - data)))
                : 0;
}

int encoding_convert(const char *data, size_t size, struct bytes *converted, struct error *error) {
    const char *name = encoding_of(data, size);
    if (!name)
        return encoding_check(data, size, 0, error);
    iconv_t converter = iconv_open("UTF-8", name);
    if (converter == (iconv_t)-1)
        return error_set(error, -ENOTSUP, "cannot read %s: %m", name);
    size_t room = size / 2 * 3;
    char *end = converted->data = calloc(1, room + 1);
    bool is_whole = end && iconv(converter, (char **)&data, &size, &end, &room) != (size_t)-1;
    iconv_close(converter);
    if (!end)
        return error_from_code(error, -ENOMEM);
    converted->size = (size_t)(end - converted->data);
    return is_whole
               ? encoding_check(converted->data, converted->size, 0, error)
               : error_set(error, -EINVAL, "line %zu is cut short or is not %s, as the text before it is",
                           encoding_line_at(converted->data, converted->size), name);
}
