// What a recorded launch costs the job, from the results of trials. No threads or clocks.
#pragma once

#include "collector/launch/budget/trials.h"

// All zero to begin with. The sums are of the last half minute or so.
struct price {
    double ns, recorded, squares;
    double trials, spread_ns; // the second: how far a result usually lies from the price
};

void price_add(struct price *price, struct trial_result result);
void price_age(struct price *price, double ns);
// The measured price and one that is only assumed, each weighted by its precision.
double price_with(const struct price *price, double assumed_ns);
