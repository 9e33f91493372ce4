// What the collector asks of cuflame-dwarf, and its answers, over a socket on that program's stdin. Each is
// one packet, and both ends come from one build.
#pragma once

#include <limits.h>
#include <stdint.h>

#define DWARF_PROGRAM "cuflame-dwarf"

enum { MAX_BUILD_ID = 64, MAX_INLINED = 64, MAX_ANSWER_TEXT = 128 << 10 };

// Where a library's debug information is, and how to know that it is that library's.
struct debug_file {
    char path[PATH_MAX]; // "" if there is none
    uint8_t build_id[MAX_BUILD_ID];
    uint32_t build_id_size;
    uint32_t checksum; // from .gnu_debuglink, or 0. It counts only without a build id
};

struct dwarf_question {
    struct debug_file file;
    uint32_t address; // as the library states it
};

enum dwarf_status { DWARF_READ, DWARF_UNREADABLE, DWARF_MISMATCHED, DWARF_TOO_LARGE };

// Its frames are outermost first: the function, and then those that are inlined at the address. The packet
// ends with the text.
struct dwarf_answer {
    enum dwarf_status status;
    uint32_t is_julia; // the file is its system image, or a package's
    uint32_t count;    // 0 if the address has no line
    uint32_t lines[MAX_INLINED];
    char text[MAX_ANSWER_TEXT]; // each frame's function, perhaps mangled, and file. Each ends in a zero byte
};
