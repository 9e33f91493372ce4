// A thread with a table of descriptors of its own, for a process that is somebody else's. The program may at
// any moment close every descriptor and reuse the numbers, or count on getting the lowest. What is opened
// here takes none of its numbers, cannot be closed by it, and is not inherited by its children.
#pragma once

// Starts it, for the calling thread alone. Without it, or before Linux 5.9, jobs share the program's table.
void file_thread_start(void);
// On the thread that started it.
void file_thread_stop(void);
// Runs the job and waits for it: there, for the thread that started it, and else on the calling thread. The
// job must close what it opens, and use no other descriptor, not even stderr.
void file_thread_run(void (*job)(void *argument), void *argument);
