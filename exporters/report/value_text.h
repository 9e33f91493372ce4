// A metric's value in its unit, for a person.
#pragma once

#include "base/text.h"
#include "stackmerge/model/profile.h"

// The value is one of the profile's, or a sum or a difference of such.
struct number_text text_of_value(const struct profile *profile, enum metric metric, int64_t value);
