// Room for work that needs much more stack than a launch does, on a thread that may have little.
#pragma once

// Runs the job on the calling thread, but on another stack if its own is short. One thread at a time, with
// signals held. Returns what the job does.
int spare_stack_run(int (*job)(void));
