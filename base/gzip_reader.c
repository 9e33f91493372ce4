#include "base/gzip_reader.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <zlib.h>

enum { GZIP_FIRST_BYTE = 0x1f, GZIP_WINDOW_BITS = 16 + MAX_WBITS, STEP_BYTES = 1 << 16 };

struct inflater {
    FILE *raw;
    z_stream stream;
    bool is_between_members; // as `cat` leaves several
    size_t taken, given;
    int result;
    struct error why;
    Bytef packed[STEP_BYTES];
};

// Returns 0, 1 at the end, or a negative errno.
static int step(struct inflater *inflater) {
    z_stream *stream = &inflater->stream;
    if (!stream->avail_in) {
        stream->next_in = inflater->packed;
        stream->avail_in = (uInt)fread(inflater->packed, 1, sizeof inflater->packed, inflater->raw);
        inflater->taken += stream->avail_in;
    }
    if (ferror(inflater->raw))
        return error_set(&inflater->why, -EIO, "%m");
    if (!stream->avail_in && inflater->is_between_members)
        return 1;
    int state = inflate(stream, Z_NO_FLUSH);
    inflater->is_between_members = state == Z_STREAM_END;
    if (state == Z_STREAM_END)
        state = inflateReset(stream);
    if (state == Z_OK || state == Z_MEM_ERROR)
        return error_from_profile(&inflater->why, state == Z_OK ? 0 : -ENOMEM);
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
    if (inflater->given > UNSUSPECTED_BYTES &&
        inflater->given / MAX_GZIP_RATIO > inflater->taken - stream->avail_in)
        inflater->result =
            error_set(&inflater->why, -EFBIG,
                      "it unpacks to over %d times its size; if that is as it should be, pipe it "
                      "through `gzip -dc` and give - as the input",
                      MAX_GZIP_RATIO);
    return inflater->result < 0 ? -1 : (ssize_t)(room - stream->avail_out);
}

int gzip_reader_begin(struct gzip_reader *gzip_reader, FILE *raw, struct error *error) {
    *gzip_reader = (struct gzip_reader){raw, NULL};
    if (ungetc(getc(raw), raw) != GZIP_FIRST_BYTE)
        return 0;
    struct inflater *inflater = gzip_reader->inflater = calloc(1, sizeof *inflater);
    gzip_reader->in = NULL;
    if (inflater && inflateInit2(&inflater->stream, GZIP_WINDOW_BITS) == Z_OK) {
        inflater->raw = raw;
        gzip_reader->in = fopencookie(inflater, "r", (cookie_io_functions_t){.read = read_unpacked});
    }
    return error_from_profile(error, gzip_reader->in ? 0 : -ENOMEM);
}

int gzip_reader_finish(struct gzip_reader *gzip_reader, int result, struct error *error) {
    struct inflater *inflater = gzip_reader->inflater;
    if (!inflater)
        return result;
    if (gzip_reader->in)
        (void)fclose(gzip_reader->in);
    if (inflater->result < 0)
        result = error_set(error, inflater->result, "%s", inflater->why.text);
    inflateEnd(&inflater->stream);
    free(inflater);
    return result;
}
