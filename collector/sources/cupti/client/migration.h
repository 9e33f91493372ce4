// CUPTI's records of unified memory. They are switched on only once the process is seen to use such memory,
// so that no other program pays for them or runs their risks.
#pragma once

// Does nothing if they are on, or have been refused, which costs one warning. For a CUDA call's thread.
void migration_watch(void);
// For any thread: the next call of migration_watch_if_wanted switches them on.
void migration_want(void);
void migration_watch_if_wanted(void);
// Before CUPTI is given up. They are still wanted afterwards.
void migration_stop(void);
