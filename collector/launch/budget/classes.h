// Launches that look alike before they run: the same kernel with about the same grid, the same graph, or
// copies of about one size. Windows alone would miss a class that is rare but long, or make far too much of
// it. So such a class is sampled separately, as often as its share of the time calls for.
#pragma once

#include "collector/launch/budget/stratified_draw.h"

enum { NO_CLASS = 0 };

// These are for any thread. Never NO_CLASS. Classes that collide only make the estimates less precise.
uint16_t classes_find(uint64_t class_key);
// One in how many of its launches to record, if a launch of `ns_a_draw` would always be. At most `limit`,
// which it also is if `ns_a_draw` is 0 for unknown.
uint16_t classes_weight(uint16_t class, uint64_t ns_a_draw, uint16_t limit);
// For its next launch. A change of `weight` takes hold within as
// many launches as the old one.
struct draw classes_draw(uint16_t class, uint16_t weight, uint64_t seed);
void classes_note_recorded(uint16_t class);

// For the collector thread, with each operation of a recorded launch.
void classes_note_duration(uint16_t class, int64_t ns);
