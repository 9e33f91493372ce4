// A process that records nothing until `cuflame attach` asks it to. Until then it has no CUPTI and no hooks,
// only two threads that sleep.
#pragma once

// With the control lock, on the program's thread. It warns if it cannot. Safe to call again.
void dormant_start(void);
