// The viewer, as one page that loads nothing else.
#pragma once

#include "exporters/page/page_data.h"

#include <stdio.h>

// Every page begins with this.
#define HTML_START "<!DOCTYPE html>\n<html lang=\"en\" data-made-by=\"cuflame\">\n"

// With the profile in it. Returns 0 or -ENOMEM; errors of `out` are left in its flag.
int html_write(FILE *out, const struct profile *profile, const struct page *page);
// Without one. It keeps asking its own folder for "data?frames=NAME&from=MS&to=MS", with the range in Unix
// time and optional, and wants what page_data_pack makes. It links to "report.html" there. The query of its
// own address goes to the first as "within", and to the second as it is.
// With `has_jobs` and no query it lists those of "v1/jobs" instead, and links to "diff.html".
void html_write_live(FILE *out, bool has_jobs);
