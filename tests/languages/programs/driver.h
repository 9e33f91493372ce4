// Enough of the driver for programs in any language. Each ends the process on an error.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

// Each thread needs this once. It reads the kernel from $SPIN_PTX.
void gpu_attach(void);
void gpu_spin(int microseconds);
void gpu_wait(void);

#ifdef __cplusplus
}
#endif
