// What the viewer reads, as JSON. It ships with the viewer, so it has no version; viewer/model.js has the
// types.
#pragma once

#include "base/gzip.h"
#include "stackmerge/analysis/diff/diff.h"
#include "stackmerge/view/call_tree.h"

struct page {
    struct reading reading;  // what it shows at first
    const char *notes;       // NULL, or lines to show with the losses; in an empty page, the reason
    const struct diff *diff; // NULL unless the profile is its `both`
    const char *side_names[DIFF_SIDES];
    const struct steps *steps; // NULL, or those that came with the profile's phases
    enum phase_choice phase;   // what it shows at first: by default the steady one
    bool is_live;              // it says what the processes are doing now
    bool keeps_runs_apart;     // even those of one program, since nobody has chosen to merge them
    bool reads_source;         // never for a profile that someone else sent
};

typedef int page_writer(void *into, const struct profile *profile, const struct page *page);
// Calls `write` with the phases as labels and the steps in the page, unless it is a diff's. Returns what that
// does, or -ENOMEM.
int page_write_with_phases(page_writer *write, void *into, const struct profile *profile,
                           const struct page *page);

// These gzip, and return 0 or -ENOMEM. The caller frees `packed->data`.
// The profile, the rows of its tables, and the view that the page shows at first.
int page_data_pack(struct bytes *packed, const struct profile *profile, const struct page *page);
// Another view of a profile that has been packed as it is: with steps, or as a diff.
int page_data_pack_view(struct bytes *packed, const struct profile *profile, const struct page *page,
                        enum view_kind frames);
