#include "stackmerge/model/vocabulary.h"

#include <string.h>

const char *const frame_kind_names[FRAME_KINDS] = {
    [FRAME_MARKER] = "marker", [FRAME_PYTHON] = "python", [FRAME_NATIVE] = "native",
    [FRAME_CALL] = "call",     [FRAME_KERNEL] = "kernel", [FRAME_COPY] = "copy",
    [FRAME_MEMSET] = "memset", [FRAME_TEXT] = "text",     [FRAME_RANGE] = "range",
    [FRAME_IDLE] = "idle",     [FRAME_AFTER] = "after",   [FRAME_AFTER_WAIT] = "after-wait",
    [FRAME_MODULE] = "module", [FRAME_JULIA] = "julia",
};

bool frame_kind_is_operation(enum frame_kind kind) {
    return kind == FRAME_KERNEL || kind == FRAME_COPY || kind == FRAME_MEMSET;
}

enum subject frame_kind_subject(enum frame_kind leaf) {
    if (leaf == FRAME_IDLE || leaf == FRAME_AFTER || leaf == FRAME_AFTER_WAIT)
        return SUBJECT_GAP;
    return leaf == FRAME_CALL ? SUBJECT_CALL : leaf == FRAME_RANGE ? SUBJECT_RANGE : SUBJECT_WORK;
}

enum frame_kind frame_kind_of(const char *name) {
    for (enum frame_kind kind = 0; kind < FRAME_KINDS; kind++)
        if (strcmp(name, frame_kind_names[kind]) == 0)
            return kind;
    return FRAME_TEXT;
}
