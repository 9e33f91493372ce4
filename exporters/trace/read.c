// From a trace file to its blocks. records.c reads what is in those.
#include "base/gzip.h"
#include "base/text.h"
#include "exporters/trace/records.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Blocks are gzipped, so a small file can hold very much that is no event. A process has less of it than
// this, by its caps on names and stacks, and no event takes as much.
enum { MAX_BYTES_BESIDE_EVENTS = 256 << 20, MAX_BYTES_OF_EVENT = 256 };

static int read_header(struct trace_state *state, FILE *in, struct error *error) {
    char header[TRACE_HEADER_BYTES];
    size_t size = fread(header, 1, sizeof header, in);
    if (!size)
        return error_set(error, -EINVAL, "it is empty");
    if (memcmp(header, TRACE_MAGIC, size < TRACE_MAGIC_BYTES ? size : TRACE_MAGIC_BYTES) != 0)
        return error_set(error, -EINVAL, "it is not a cuflame trace; `cuflame run --trace` records one");
    if (size < sizeof header)
        return error_set(error, -EINVAL, "it is cut short within its header");
    unsigned version = (unsigned char)header[TRACE_MAGIC_BYTES];
    if (version > TRACE_VERSION)
        return error_set(error, -EINVAL, "it is a trace of version %u, which needs a newer cuflame", version);
    return trace_header_decode(state, header) ? 0 : error_set(error, -EINVAL, "its header is corrupt");
}

static bool has_block(FILE *in) {
    int next = ungetc(getc(in), in);
    return next != EOF && (char)next != *TRACE_MAGIC;
}

// Returns the bytes that it took, -ENODATA if the file ends within it, -EMSGSIZE, or what trace_records_read
// does.
static int read_block(struct trace_records *records, FILE *in) {
    uint32_t length;
    if (fread(&length, TRACE_LENGTH_BYTES, 1, in) != 1)
        return -ENODATA;
    length = be32toh(length);
    if (!length || length > MAX_TRACE_BLOCK_BYTES)
        return -EINVAL;
    char *packed = malloc(length);
    if (!packed)
        return -ENOMEM;
    struct bytes plain = {0};
    struct error ignored;
    size_t got = fread(packed, 1, length, in);
    int result =
        got == length ? gzip_unpack(packed, length, MAX_TRACE_BLOCK_BYTES, &plain, &ignored) : -ENODATA;
    size_t events = records->trace->event_count + records->trace->level_count;
    if (result == 0)
        result = trace_records_read(records, plain.data, plain.size);
    events = records->trace->event_count + records->trace->level_count - events;
    records->bytes_beside_events += (int64_t)plain.size - (int64_t)events * MAX_BYTES_OF_EVENT;
    if (result == 0 && records->bytes_beside_events > MAX_BYTES_BESIDE_EVENTS)
        result = -EMSGSIZE;
    free(packed);
    free(plain.data);
    return result < 0 ? result : (int)length + TRACE_LENGTH_BYTES;
}

static int read_blocks(struct trace_records *records, FILE *in, struct error *error) {
    int64_t at = TRACE_HEADER_BYTES;
    int result = 0;
    while (has_block(in) && (result = read_block(records, in)) > 0)
        at += result;
    if (result == -ENOMEM)
        return error_from_code(error, result);
    if (result == -EMSGSIZE)
        return error_set(error, result, "it unpacks to over %d MiB beside its events",
                         MAX_BYTES_BESIDE_EVENTS >> 20);
    if (result == -E2BIG)
        return error_set(error, result, "more than %s events; name fewer traces",
                         text_of_count(MAX_TRACE_EVENTS).text);
    if ((result < 0 && result != -ENODATA) || (result >= 0 && at < records->state.size && !feof(in)))
        return error_set(
            error, -EINVAL,
            "it is corrupt after byte %" PRId64 "; `head -c %" PRId64 "` keeps what comes before", at, at);
    if (!records->has_process)
        return error_set(error, -EINVAL, "it is cut short before it names its process");
    // A block that found the disk full may be there in part. The header has counted its events.
    records->trace->sources[records->trace->source_count - 1].is_cut = at < records->state.size;
    return 0;
}

static int read_files(struct trace *trace, FILE *in, struct error *error) {
    int result;
    do {
        struct trace_records records = {.trace = trace};
        result = read_header(&records.state, in, error);
        if (result == 0)
            result = read_blocks(&records, in, error);
        trace_records_free(&records);
    } while (result == 0 && !feof(in) && !ferror(in));
    return ferror(in) ? error_set(error, -EIO, "%m") : result;
}

int trace_read(struct trace *trace, FILE *in, struct error *error) {
    struct gzip_reader unpacked;
    int result = gzip_reader_begin(&unpacked, in, error);
    if (result == 0)
        result = read_files(trace, unpacked.in, error);
    return gzip_reader_finish(&unpacked, result, error);
}
