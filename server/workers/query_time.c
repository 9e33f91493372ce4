#include "server/workers/query_time.h"

#include "base/clock.h"
#include "base/decimal.h"
#include "base/parse.h"
#include "stackmerge/model/profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *read_fraction(const char *text, int64_t *ns) {
    *ns = 0;
    if (*text != '.')
        return text;
    int64_t worth = SECOND;
    for (text++; *text >= '0' && *text <= '9'; text++)
        *ns += (*text - '0') * (worth /= 10);
    return text;
}

// A plus sign that was not escaped arrives as a space.
static bool read_zone(const char *text, int64_t *offset_s) {
    char zone[8];
    if (snprintf(zone, sizeof zone, "%s", text) >= (int)sizeof zone)
        return false;
    if (*zone == ' ' || *zone == 'z')
        *zone = *zone == ' ' ? '+' : 'Z';
    struct tm parts = {0};
    const char *rest = strptime(zone, "%z", &parts);
    *offset_s = parts.tm_gmtoff;
    return rest && !*rest;
}

// Returns Unix seconds, or -1.
static int64_t read_date(const char *text, int64_t *fraction_ns) {
    struct tm parts = {0};
    int64_t offset_s = 0;
    const char *rest = strptime(text, "%Y-%m-%d", &parts);
    if (rest && *rest) {
        rest = strchr("Tt ", *rest) ? strptime(rest + 1, "%H:%M", &parts) : NULL;
        rest = rest && *rest == ':' ? strptime(rest + 1, "%S", &parts) : rest;
        rest = rest && read_zone(read_fraction(rest, fraction_ns), &offset_s) ? "" : NULL;
    }
    int day = parts.tm_mday;
    int64_t seconds = rest ? timegm(&parts) - offset_s : -1;
    return parts.tm_mday == day ? seconds : -1; // the month has that day
}

int64_t query_time_read(const char *text, int64_t now_ns, bool *moves) {
    int64_t ago_ns = parse_offset(text, moves);
    if (*moves)
        return ago_ns < 0 ? -1 : ago_ns < now_ns ? now_ns - ago_ns : 0;
    text += strspn(text, " ");
    struct decimal number;
    const char *rest = decimal_read(text, &number);
    if (rest && *rest == '-') {
        int64_t fraction_ns = 0;
        int64_t seconds = read_date(text, &fraction_ns);
        return seconds >= 0 && seconds < LATEST_NS / SECOND ? seconds * SECOND + fraction_ns : -1;
    }
    int64_t time_ns = rest && !rest[strspn(rest, " ")] ? decimal_times(number, SECOND) : -1;
    return time_ns < LATEST_NS ? time_ns : -1;
}

struct query_time_text query_time_write(int64_t time_ns) {
    struct query_time_text moment;
    struct tm parts;
    size_t used = strftime(moment.text, sizeof moment.text, "%Y-%m-%dT%H:%M:%S",
                           gmtime_r(&(time_t){time_ns / SECOND}, &parts));
    int ms = (int)(time_ns % SECOND / MILLISECOND);
    (void)snprintf(moment.text + used, sizeof moment.text - used, ms ? ".%03dZ" : "Z", ms);
    return moment;
}
