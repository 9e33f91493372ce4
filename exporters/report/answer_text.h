// An answer's first sentences, for the terminal and the page. Each is "" where there is nothing to say.
#pragma once

#include "exporters/report/memory_text.h"

struct answer_text {
    char job[256];       // "train.py on an NVIDIA H100"
    char steps[256];     // "35 steps of 143 ms. The GPU works 81% of a step."
    char products[192];  // "A step reaches 412 TFLOP/s, ..."
    char set_aside[768]; // "Set aside: 6.10 s of start-up, ..."
    char running[800];   // "The kernel solve, launched at ..., has not ended after 12.0 s. ..."
    char memory[MEMORY_TEXT_SIZE];
    char no_findings[128];
    bool says_busy; // how busy the GPU is
};

// The text is printable.
void answer_describe(struct answer_text *text, const struct answer *answer);
