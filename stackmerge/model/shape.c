#include "stackmerge/model/shape.h"

#include "base/prefix.h"
#include "base/text.h"

#include <stdlib.h>

const struct number_type_info number_type_infos[NUMBER_TYPES] = {[TYPE_OTHER] = {"other", 0},
                                                                 [TYPE_FP64] = {"fp64", 64},
                                                                 [TYPE_FP32] = {"fp32", 32},
                                                                 [TYPE_TF32] = {"tf32", 32},
                                                                 [TYPE_FP16] = {"fp16", 16},
                                                                 [TYPE_BF16] = {"bf16", 16},
                                                                 [TYPE_FP8] = {"fp8", 8},
                                                                 [TYPE_INT8] = {"int8", 8},
                                                                 [TYPE_FP4] = {"fp4", 4},
                                                                 [TYPE_COMPLEX128] = {"complex128", 128},
                                                                 [TYPE_COMPLEX64] = {"complex64", 64}};

static const char *const kind_names[SHAPE_KINDS] = {
    "", "matmul", "convolution", "convolution-backward", "attention", "attention-backward"};

struct frame shape_frame(struct shape shape, struct shape_name *name) {
    *name->text = '\0';
    TEXT_APPEND(name->text, "%s %s ", kind_names[shape.kind], number_type_infos[shape.type].name);
    if (shape.batch > 1)
        TEXT_APPEND(name->text, "%ux", shape.batch);
    if (shape.batch)
        TEXT_APPEND(name->text, "%ux%ux%u", shape.m, shape.n, shape.k);
    else
        TEXT_APPEND(name->text, "of other sizes");
    return (struct frame){name->text, SHAPE_FILE, .kind = FRAME_MARKER};
}

// Moves past the word and its space, if that comes next.
static bool skip(const char **at, const char *word) {
    bool is_next = starts_with(*at, word) && (*at)[strlen(word)] == ' ';
    *at += is_next ? strlen(word) + 1 : 0;
    return is_next;
}

struct shape shape_of_frame(const struct frame *frame) {
    struct shape shape = {0};
    const char *at = frame_is_shape(frame) ? frame->name : "";
    for (uint8_t kind = SHAPE_MATMUL; kind < SHAPE_KINDS && !shape.kind; kind++)
        shape.kind = skip(&at, kind_names[kind]) ? kind : SHAPE_NONE;
    for (uint8_t type = TYPE_FP64; type < NUMBER_TYPES && !shape.type; type++)
        shape.type = skip(&at, number_type_infos[type].name) ? type : TYPE_OTHER;
    uint32_t sizes[] = {1, 0, 0, 0, 0};
    size_t count = 0;
    for (char *end; count < 4 && *at >= '1' && *at <= '9'; at = end + (*end == 'x'))
        sizes[++count] = (uint32_t)strtoul(at, &end, 10);
    if (count < 3)
        return shape;
    const uint32_t *last = sizes + count - 3;
    return (struct shape){last[0], last[1], last[2], last[3], shape.kind, shape.type};
}
