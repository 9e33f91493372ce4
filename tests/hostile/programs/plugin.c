// Built twice, with another NAME and FRAME_BYTES. It launches as it is loaded, called and unloaded.
#include "stage.h"

FRAME static void NAME(int count) {
    volatile char frame[FRAME_BYTES];
    frame[0] = 0;
    stage_launch(count + frame[0]);
}

__attribute__((constructor)) static void on_load(void) {
    NAME(1);
}

__attribute__((destructor)) static void on_unload(void) {
    NAME(1);
}

void plugin_run(void);

void plugin_run(void) {
    NAME(3);
}
