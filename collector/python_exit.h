// Learns of Python's os._exit, by which the children of multiprocessing end, and which runs no exit handlers.
#pragma once

// `listener` runs first, with the GIL. Does nothing without an interpreter, or if it has been called before.
void python_exit_watch(void (*listener)(void));
