// Gives CUPTI to another tool in the process as that starts, and takes it back when it has finished. Its
// calls of CUPTI come here first.
#pragma once

// Needs the library's lock. Does nothing unless CUPTI is ours, or if it has been done before.
void hand_over_watch(void);
