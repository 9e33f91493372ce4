#include "rendering.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio_ext.h>
#include <stdlib.h>

int rendering_begin(struct rendering *rendering) {
    *rendering = (struct rendering){0};
    rendering->out = open_memstream(&rendering->data, &rendering->size);
    if (!rendering->out)
        return -ENOMEM;
    __fsetlocking(rendering->out, FSETLOCKING_BYCALLER);
    return 0;
}

int rendering_finish(struct rendering *rendering, int result) {
    if (rendering->out) {
        bool written = result == 0 && !ferror(rendering->out);
        if (fclose(rendering->out) == 0 && written && rendering->data)
            return 0;
    }
    free(rendering->data);
    *rendering = (struct rendering){0};
    return -ENOMEM;
}
