#include "stackmerge/model/task_notes.h"

#include <string.h>

const char *const task_note_names[TASK_NOTES] = {"[task run]", "[task fetch]", "[task submitted]",
                                                 "[worker starved]", "[worker paused]"};

enum task_note task_note_of(const struct frame *frame) {
    for (enum task_note note = 0; note < TASK_NOTES && frame->kind == FRAME_RANGE; note++)
        if (strcmp(frame->name, task_note_names[note]) == 0)
            return note;
    return TASK_NOTES;
}
