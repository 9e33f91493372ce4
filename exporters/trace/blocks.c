#include "exporters/trace/blocks.h"

#include "base/files.h"
#include "base/gzip.h"
#include "base/text.h"

#include <endian.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

// Near the limit blocks get smaller, so that little room is left over when one does not fit.
enum { BLOCK_BYTES = 256 << 10, MIN_BLOCK_BYTES = 1 << 10 };

int trace_blocks_init(struct trace_blocks *blocks, const char *path, int64_t limit) {
    *blocks = (struct trace_blocks){.path = strdup(path), .state.limit = limit};
    return blocks->path ? 0 : -ENOMEM;
}

void trace_blocks_free(struct trace_blocks *blocks) {
    free(blocks->path);
    free(blocks->block.data);
}

static int64_t room_left(const struct trace_blocks *blocks) {
    return blocks->state.limit - (blocks->state.size ? blocks->state.size : TRACE_HEADER_BYTES);
}

static int create(const char *path, const struct message *bytes, struct error *error) {
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%s", path);
    int result = folder_make(dirname(folder), error);
    return result < 0 ? result : file_replace(path, bytes->data, bytes->size, error);
}

// The file appears with its header and its first block in one step, so that a reader never finds less.
static int append(struct trace_blocks *blocks, struct bytes packed) {
    bool is_first = !blocks->state.size;
    char header[TRACE_HEADER_BYTES];
    trace_header_encode(&blocks->state, header);
    struct message bytes = {0};
    message_add_raw(&bytes, header, is_first ? sizeof header : 0);
    message_add_raw(&bytes, &(uint32_t){htobe32((uint32_t)packed.size)}, TRACE_LENGTH_BYTES);
    message_add_raw(&bytes, packed.data, packed.size);
    int result = error_from_code(&blocks->why, bytes.failed ? -ENOMEM : 0);
    if (result == 0)
        result = is_first
                     ? create(blocks->path, &bytes, &blocks->why)
                     : file_write_at(blocks->path, blocks->state.size, bytes.data, bytes.size, &blocks->why);
    blocks->state.size += result == 0 ? (int64_t)bytes.size : 0;
    free(bytes.data);
    return result;
}

static void write_block(struct trace_blocks *blocks) {
    struct bytes packed = {0};
    int result = error_from_code(
        &blocks->why,
        blocks->block.failed ? -ENOMEM : gzip_pack(blocks->block.data, blocks->block.size, &packed));
    bool fits = (int64_t)packed.size + TRACE_LENGTH_BYTES <= room_left(blocks);
    if (result == 0)
        result = fits ? append(blocks, packed)
                      : error_set(&blocks->why, -EFBIG,
                                  "it has reached its limit of %s; --trace-limit raises that",
                                  text_of_bytes(blocks->state.limit).text);
    free(packed.data);
    blocks->block.size = 0;
    blocks->failure = result;
    if (result == 0)
        blocks->unwritten = 0;
    else
        blocks->state.stop = fits ? TRACE_UNWRITABLE : TRACE_AT_LIMIT;
}

void trace_blocks_add(struct trace_blocks *blocks, enum trace_record kind, struct message *record) {
    if (blocks->failure) {
        record->size = 0;
        return;
    }
    message_add_part(&blocks->block, kind, record);
    int64_t size = (int64_t)blocks->block.size;
    if (blocks->block.failed || size >= BLOCK_BYTES ||
        (size >= MIN_BLOCK_BYTES && size >= room_left(blocks) / 2))
        write_block(blocks);
}

void trace_blocks_add_event(struct trace_blocks *blocks, struct message *record, int64_t end_ns) {
    if (!blocks->unwritten || end_ns < blocks->first_ns)
        blocks->first_ns = end_ns;
    if (!blocks->unwritten || end_ns > blocks->last_ns)
        blocks->last_ns = end_ns;
    blocks->unwritten++;
    trace_blocks_add(blocks, RECORD_EVENT, record);
}

int trace_blocks_save(struct trace_blocks *blocks, struct error *error) {
    if (blocks->block.size)
        write_block(blocks);
    struct trace_state *state = &blocks->state;
    if (blocks->unwritten) {
        state->left_out = blocks->unwritten;
        state->first_left_out_ns = blocks->first_ns;
        state->last_left_out_ns = blocks->last_ns;
    }
    char header[TRACE_HEADER_BYTES];
    trace_header_encode(state, header);
    int result = state->size ? file_write_at(blocks->path, 0, header, sizeof header, error) : 0;
    return blocks->failure ? error_set(error, blocks->failure, "%s", blocks->why.text) : result;
}
