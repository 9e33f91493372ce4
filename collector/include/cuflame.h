// libcuflame: records which code puts work on the GPU, from inside the process that does it.
//
// Most programs need none of this: `cuflame run`, or CUDA_INJECTION64_PATH, has the driver load the library
// and start it. These functions are for loading it late, when CUDA may be in use already.
// They may be called from any thread, but not from a signal handler or a CUDA callback.
#ifndef CUFLAME_H
#define CUFLAME_H

#ifdef __cplusplus
extern "C" {
#endif

// Starts recording, as the CUFLAME_* variables say. Does nothing if it has started. Creates no CUDA context.
// Returns 0, or a negative errno after one line on stderr; the program can then go on as if it had not asked.
int cuflame_start(void);

// Saves the profile, pushes the last of it, and gives CUPTI up unless Python still records. Work still
// running on the GPU is counted as unfinished, so synchronise first. Starting again begins a new profile.
// Exiting saves the profile too.
void cuflame_stop(void);

// Such as "0.1.0". The text lives as long as the process.
const char *cuflame_version(void);

#ifdef __cplusplus
}
#endif

#endif
