// Marks a function that a library of cuflame's exports. exports.map must name it too.
#pragma once

#define EXPORT __attribute__((visibility("default")))
