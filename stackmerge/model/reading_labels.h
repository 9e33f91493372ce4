// The labels that reading gives a profile's samples. No recording has them.
#pragma once

// Of what is set aside: all but the steady phase.
#define PHASE_KEY "[phase]"
// It tells the two sides of a diff apart.
#define DIFF_KEY "[side]"
#define DIFF_EARLIER "before"
#define DIFF_LATER "after"
