#include "collector/launch/budget/price.h"

#include "base/clock.h"

#include <sys/param.h>

#define MEMORY_NS (30.0 * SECOND)
// The job may pause in either run of a trial. A result counts for at most so many times the usual spread.
#define MOST_SPREADS 3.0
// The measured price counts for no less than this share of the assumed one.
#define LEAST_SHARE 0.25

#define FIRST_TRIALS 16.0 // these only find the spread
#define TRIALS_FOR_SPREAD 64.0

void price_add(struct price *price, struct trial_result result) {
    double expected_ns = price->recorded > 0 ? price->ns / price->recorded * result.recorded : 0;
    double error_ns = result.ns - expected_ns;
    double most_ns = MOST_SPREADS * price->spread_ns;
    if (++price->trials > FIRST_TRIALS) {
        error_ns = MAX(-most_ns, MIN(error_ns, most_ns));
        price->ns += expected_ns + error_ns;
        price->recorded += result.recorded;
        price->squares += error_ns * error_ns;
    }
    price->spread_ns += (MAX(error_ns, -error_ns) - price->spread_ns) / MIN(price->trials, TRIALS_FOR_SPREAD);
}

void price_age(struct price *price, double ns) {
    double kept = 1 - MIN(ns / MEMORY_NS, 1);
    price->ns *= kept;
    price->recorded *= kept;
    price->squares *= kept * kept;
}

// The assumed one is taken to be out by about as much as itself.
double price_with(const struct price *price, double assumed_ns) {
    if (price->trials < 2 * FIRST_TRIALS || price->recorded < 1)
        return assumed_ns;
    double variance = price->squares / price->recorded / price->recorded;
    double trust = assumed_ns * assumed_ns / (assumed_ns * assumed_ns + variance);
    return MAX(assumed_ns + trust * (price->ns / price->recorded - assumed_ns), LEAST_SHARE * assumed_ns);
}
