#include "base/gzip.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, MEMORY_LEVEL = 8, FIRST_SIZE = 1 << 16 };

bool gzip_is_packed(const char *data, size_t size) {
    return size >= 2 && data[0] == '\x1f' && data[1] == '\x8b';
}

int gzip_pack(const char *data, size_t size, struct bytes *packed) {
    z_stream stream = {.next_in = (const Bytef *)data, .avail_in = (uInt)size};
    if (size > INT_MAX || deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                                       Z_DEFAULT_STRATEGY) != Z_OK)
        return -ENOMEM;
    stream.avail_out = (uInt)deflateBound(&stream, size);
    char *out = malloc(stream.avail_out);
    stream.next_out = (Bytef *)out;
    bool whole = out && deflate(&stream, Z_FINISH) == Z_STREAM_END;
    deflateEnd(&stream);
    if (!whole) {
        free(out);
        return -ENOMEM;
    }
    *packed = (struct bytes){out, stream.total_out};
    return 0;
}

int gzip_unpack(const char *data, size_t size, size_t max_size, struct bytes *plain, struct error *error) {
    z_stream stream = {.next_in = (const Bytef *)data, .avail_in = (uInt)size};
    if (size > INT_MAX || inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
        return error_from_profile(error, -ENOMEM);
    char *out = NULL;
    int state = Z_OK;
    for (size_t capacity = FIRST_SIZE; state == Z_OK && !stream.avail_out && stream.total_out <= max_size;
         capacity *= 2) {
        capacity = capacity <= max_size ? capacity : max_size + 1;
        char *grown = realloc(out, capacity);
        if (!grown) {
            state = Z_MEM_ERROR;
            break;
        }
        out = grown;
        stream.next_out = (Bytef *)out + stream.total_out;
        stream.avail_out = (uInt)(capacity - stream.total_out);
        state = inflate(&stream, Z_NO_FLUSH);
    }
    int result = 0;
    if (state == Z_MEM_ERROR)
        result = error_from_profile(error, -ENOMEM);
    else if (stream.total_out > max_size)
        result = error_set(error, -EFBIG, "over the limit of %zu MiB once unpacked", max_size >> 20);
    else if (state != Z_STREAM_END || stream.avail_in)
        result = error_set(error, -EINVAL, "corrupt gzip: %s",
                           stream.msg ? stream.msg : "it is cut short, or something follows it");
    inflateEnd(&stream);
    if (result < 0)
        free(out);
    else
        *plain = (struct bytes){out, stream.total_out};
    return result;
}
