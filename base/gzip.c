#include "base/gzip.h"

#include "base/memory_stream.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#define ZLIB_CONST
#include <stdint.h>
#include <sys/param.h>
#include <zlib.h>

enum { GZIP_FIRST_BYTE = 0x1f, GZIP_WINDOW_BITS = 16 + MAX_WBITS, MEMORY_LEVEL = 8, STEP_BYTES = 1 << 16 };
// Deflate reaches 1,032 to 1 only on a few bytes repeated. No profile comes near, so past its first
// UNSUSPECTED_BYTES a stream that does is a bomb.
enum { MAX_GZIP_RATIO = 500, UNSUSPECTED_BYTES = 32 << 20 };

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

struct inflater {
    FILE *raw; // NULL if all the input is there from the start
    z_stream stream;
    bool is_between_members; // as `cat` leaves several
    size_t taken, given, max_size;
    int result;
    struct error why;
    Bytef buffer[STEP_BYTES];
};

// Returns 0, 1 at the end, or a negative errno.
static int step(struct inflater *inflater) {
    z_stream *stream = &inflater->stream;
    if (!stream->avail_in && inflater->raw) {
        stream->next_in = inflater->buffer;
        stream->avail_in = (uInt)fread(inflater->buffer, 1, STEP_BYTES, inflater->raw);
        inflater->taken += stream->avail_in;
        if (ferror(inflater->raw))
            return error_set(&inflater->why, -EIO, "%m");
    }
    if (!stream->avail_in && inflater->is_between_members)
        return 1;
    int state = inflate(stream, Z_NO_FLUSH);
    inflater->is_between_members = state == Z_STREAM_END;
    if (state == Z_STREAM_END)
        state = inflateReset(stream);
    if (state == Z_OK || state == Z_MEM_ERROR)
        return error_from_code(&inflater->why, state == Z_OK ? 0 : -ENOMEM);
    return error_set(&inflater->why, -EINVAL, "corrupt gzip: %s",
                     stream->msg ? stream->msg : "it is cut short");
}

static ssize_t read_unpacked(void *cookie, char *buffer, size_t size) {
    struct inflater *inflater = cookie;
    z_stream *stream = &inflater->stream;
    uInt room = size < STEP_BYTES ? (uInt)size : STEP_BYTES;
    stream->next_out = (Bytef *)buffer;
    stream->avail_out = room;
    while (stream->avail_out && inflater->result == 0)
        inflater->result = step(inflater);
    inflater->given += room - stream->avail_out;
    if (inflater->given > inflater->max_size)
        inflater->result = error_set(&inflater->why, -EFBIG, "over the limit of %zu MiB once unpacked",
                                     inflater->max_size >> 20);
    else if (inflater->raw && inflater->given > UNSUSPECTED_BYTES &&
             inflater->given / MAX_GZIP_RATIO > inflater->taken - stream->avail_in)
        inflater->result =
            error_set(&inflater->why, -EFBIG,
                      "it unpacks to over %d times its size; if that is as it should be, pipe it "
                      "through `gzip -dc` and give - as the input",
                      MAX_GZIP_RATIO);
    return inflater->result < 0 ? -1 : (ssize_t)(room - stream->avail_out);
}

static struct inflater *new_inflater(struct gzip_reader *reader, size_t max_size) {
    reader->inflater = calloc(1, sizeof *reader->inflater);
    if (!reader->inflater || inflateInit2(&reader->inflater->stream, GZIP_WINDOW_BITS) != Z_OK)
        return NULL;
    reader->inflater->max_size = max_size;
    return reader->inflater;
}

int gzip_reader_begin(struct gzip_reader *reader, FILE *raw, struct error *error) {
    *reader = (struct gzip_reader){raw, NULL};
    if (ungetc(getc(raw), raw) != GZIP_FIRST_BYTE)
        return 0;
    reader->in = NULL;
    if (new_inflater(reader, SIZE_MAX)) {
        reader->inflater->raw = raw;
        reader->in = fopencookie(reader->inflater, "r", (cookie_io_functions_t){.read = read_unpacked});
    }
    return error_from_code(error, reader->in ? 0 : -ENOMEM);
}

int gzip_reader_finish(struct gzip_reader *reader, int result, struct error *error) {
    struct inflater *inflater = reader->inflater;
    if (!inflater)
        return result;
    if (reader->in)
        (void)fclose(reader->in);
    if (inflater->result < 0)
        result = error_set(error, inflater->result, "%s", inflater->why.text);
    inflateEnd(&inflater->stream);
    free(inflater);
    return result;
}

int gzip_unpack(const char *data, size_t size, size_t max_size, struct bytes *plain, struct error *error) {
    struct gzip_reader reader = {0};
    struct memory_stream text;
    struct inflater *inflater = new_inflater(&reader, max_size);
    int result = memory_stream_begin(&text);
    if (inflater && result == 0) {
        inflater->stream.next_in = (const Bytef *)data;
        inflater->stream.avail_in = (uInt)MIN(size, UINT_MAX);
        for (ssize_t got; (got = read_unpacked(inflater, (char *)inflater->buffer, STEP_BYTES)) > 0;)
            (void)fwrite(inflater->buffer, 1, (size_t)got, text.out);
    }
    result = gzip_reader_finish(&reader, error_from_code(error, inflater ? result : -ENOMEM), error);
    if (memory_stream_finish(&text, result) < 0)
        return result < 0 ? result : error_from_code(error, -ENOMEM);
    *plain = (struct bytes){text.data, text.size};
    return 0;
}
