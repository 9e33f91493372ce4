// Fits label sets into a profile that has no room for all. A label with ever new values, such as a step's
// number, is left out, and the others stay.
#pragma once

#include "stackmerge/model/profile.h"

// How many values each key has had. All zero to begin with.
struct label_fit {
    struct table seen;
};

struct fitted_labels {
    uint32_t id; // NO_ID if not even the essential ones found room
    bool is_cut;
};

// For a profile that is not short of room.
#define ANY_ROOM UINT32_MAX

void label_fit_free(struct label_fit *fit);
// Of equal keys the last holds. The last `essential` labels stay in any case. A new set is added only if the
// profile could take all combinations of its keys' values within `room` labels.
struct fitted_labels label_fit_intern(struct label_fit *fit, struct profile *profile, struct label *labels,
                                      size_t count, size_t essential, uint32_t room);
