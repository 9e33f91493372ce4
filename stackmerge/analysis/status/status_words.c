#include "stackmerge/analysis/status/status_words.h"

#include "base/parse.h"

#include <ctype.h>

enum { MAX_NAMED_SPANS = 6, MAX_DESCRIBED_GROUPS = 3 };

static bool is_code(const struct frame *frame) {
    return frame_kind_is_runtime(frame->kind) || frame->kind == FRAME_NATIVE;
}

struct place place_of_stack(const struct heartbeat *heartbeat, uint32_t stack) {
    const struct profile *stacks = heartbeat->stacks;
    struct place place = {0};
    struct view *view = stack ? view_new(stacks, VIEW_DEFAULT) : NULL;
    if (!view)
        return place;
    uint32_t line = view_user_frame(view, stack);
    for (uint32_t part = stack; part && line == NO_ID; part = profile_stack(stacks, part)->parent)
        line = is_code(profile_leaf(stacks, part)) ? profile_stack(stacks, part)->frame : NO_ID;
    uint32_t leaf = profile_stack(stacks, stack)->frame;
    line = line == NO_ID ? leaf : line;
    place.frame = profile_frame(stacks, line);
    TEXT_APPEND(place.line, "%s", view_bare_name(view, line));
    if (leaf != line)
        TEXT_APPEND(place.within, "%s", view_bare_name(view, leaf));
    view_free(view);
    return place;
}

struct place place_of_row(const struct status_row *row) {
    return row->last.thread ? place_of_stack(row->process->heartbeat, row->last.thread->stack)
                            : (struct place){0};
}

enum view_kind status_view_of(const struct heartbeat *heartbeat, uint32_t stack) {
    while (stack && profile_leaf(heartbeat->stacks, stack)->kind != FRAME_PYTHON)
        stack = profile_stack(heartbeat->stacks, stack)->parent;
    return stack ? VIEW_PYTHON : VIEW_DEFAULT;
}

int64_t status_step_of(const struct status_row *row) {
    const struct heartbeat *heartbeat = row->process->heartbeat;
    return heartbeat && heartbeat->mode == MODE_RECORDING ? heartbeat->step_ns : 0;
}

static struct sentence describe_place(const struct status_row *row) {
    struct sentence words = {""};
    struct place place = place_of_row(row);
    if (*place.line && row->last.thread->is_of_last_call)
        TEXT_APPEND(words.text, "somewhere after %s", place.line);
    else if (*place.line)
        TEXT_APPEND(words.text, "at %s%s%s", place.line, *place.within ? ", in " : "", place.within);
    return words;
}

struct sentence describe_row(const struct status_job *job, const struct status_row *row) {
    struct sentence words = {""};
    struct sentence place = describe_place(row);
    if (row->state == PROCESS_SILENT && row->process->heartbeat)
        TEXT_APPEND(words.text, "last seen %s%s", row->last.state == PROCESS_STUCK ? "stuck " : "",
                    *place.text ? "" : "alive");
    static const char *const endings[ENDINGS] = {"", "cancelled", "", "failed", "no longer attached to"};
    const char *ending = endings[row->process->ending];
    TEXT_APPEND(words.text, "%s%s", ending,
                !*ending || !*place.text           ? ""
                : row->last.state == PROCESS_STUCK ? "; "
                                                   : " ");
    if (job->culprit && row->is_in_hang && row->last.state == PROCESS_WAITING && !row->is_culprit)
        TEXT_APPEND(words.text, "waiting for %s ", describe_group(job, job->culprit->like).text);
    else if (row->last.is_compiling)
        TEXT_APPEND(words.text, "compiling ");
    else if (row->state == PROCESS_ENDED && row->last.state == PROCESS_STUCK)
        TEXT_APPEND(words.text, "was stuck ");
    TEXT_APPEND(words.text, "%s", place.text);
    return words;
}

struct sentence describe_group(const struct status_job *job, const struct status_row *like) {
    struct sentence words = {""};
    if (like->alike == 1 || !like->entry.rank) {
        TEXT_APPEND(words.text, "%s", like->name);
        if (like->alike > 1)
            TEXT_APPEND(words.text, " and %s more", text_of_count((int64_t)like->alike - 1).text);
        return words;
    }
    const struct status_row *end = job->rows + job->count;
    size_t named = 0;
    size_t spans = 0;
    for (const struct status_row *first = like, *last; first < end && spans < MAX_NAMED_SPANS;
         first = last + 1) {
        last = first;
        if (first->like != like || !first->entry.rank)
            continue;
        while (last + 1 < end && last[1].like == like && last[1].entry.rank &&
               parse_count(last->entry.rank) >= 0 &&
               parse_count(last[1].entry.rank) - 1 == parse_count(last->entry.rank))
            last++;
        TEXT_APPEND(words.text, "%s%.20s", spans++ ? ", " : "ranks ", first->entry.rank);
        if (last > first)
            TEXT_APPEND(words.text, "%s%.20s", last > first + 1 ? " to " : ", ", last->entry.rank);
        named += (size_t)(last - first) + 1;
    }
    if (named < like->alike)
        TEXT_APPEND(words.text, " and %s more", text_of_count((int64_t)(like->alike - named)).text);
    return words;
}

struct sentence describe_launch(const struct heartbeat *heartbeat, const struct heartbeat_launch *launch) {
    struct sentence words = {""};
    struct place place = place_of_stack(heartbeat, launch->stack);
    const struct frame *call =
        profile_leaf(heartbeat->stacks, profile_stack(heartbeat->stacks, launch->stack)->parent);
    bool is_kernel = profile_leaf(heartbeat->stacks, launch->stack)->kind == FRAME_KERNEL;
    TEXT_APPEND(words.text, "%s %s",
                strstr(call->name, "GraphLaunch") ? "A graph that is at or past"
                : is_kernel                       ? "The kernel"
                                                  : "The",
                *place.within ? place.within : place.line);
    if (*place.within)
        TEXT_APPEND(words.text, ", launched at %s,", place.line);
    TEXT_APPEND(words.text, " has not ended after %s.", text_of_long_duration(launch->age_ns).text);
    return words;
}

static void describe_like(struct hang_words *words, const struct status_job *job,
                          const struct status_row *like) {
    struct sentence who = job->count > 1 ? describe_group(job, like) : (struct sentence){"The host"};
    bool is_one = like->alike == 1;
    *who.text = (char)toupper((unsigned char)*who.text);
    TEXT_APPEND(words->evidence, "%s%s ", *words->evidence ? " " : "", who.text);
    if (like->last.state == PROCESS_SILENT || like->last.state == PROCESS_ENDED) {
        TEXT_APPEND(words->evidence, "%s %s.", is_one ? "has" : "have",
                    like->last.state == PROCESS_ENDED ? "ended" : "stopped reporting");
        return;
    }
    struct sentence place = describe_place(like);
    const char *waits = is_one ? "waits" : "wait";
    if (job->culprit && !like->is_culprit && like->last.waits_for_ranks)
        TEXT_APPEND(words->evidence, "%s for %s", waits, job->culprit->alike == 1 ? "it" : "them");
    else
        TEXT_APPEND(words->evidence, "%s",
                    like->last.launch || like->last.waits_for_ranks ? waits
                    : is_one                                        ? "is"
                                                                    : "are");
    TEXT_APPEND(words->evidence, " %s.", *place.text ? place.text : "in code that cuflame cannot see");
    if (like->last.launch && (like->is_culprit || !job->culprit))
        TEXT_APPEND(words->evidence, " %s",
                    describe_launch(like->process->heartbeat, like->last.launch).text);
}

static const char *advice_for(const struct status_row *row) {
    if (row->last.state == PROCESS_SILENT || row->last.state == PROCESS_ENDED)
        return "Read that rank's log: it has died, was stopped, or has made fewer steps than the others.";
    if (row->last.waits_for_ranks)
        return "Check that all ranks call the same collectives in the same order, and then the network "
               "between them.";
    if (row->last.launch)
        return "Look for what that kernel waits for: a flag that is never set, a barrier that some threads "
               "miss, or a loop's bound.";
    return "Look for what that line waits for: a disk, the network, a lock or another process.";
}

void describe_hang(struct hang_words *words, const struct status_job *job) {
    const struct status_row *blamed = job->culprit ? job->culprit : job->stuck;
    const struct heartbeat *stuck = job->stuck->process->heartbeat;
    *words = (struct hang_words){
        blamed->last.launch ? place_of_stack(blamed->process->heartbeat, blamed->last.launch->stack)
                            : place_of_row(blamed),
        stuck->quiet_ns, status_step_of(job->stuck),
        .is_over = job->stuck->state == PROCESS_SILENT || job->stuck->state == PROCESS_ENDED};
    if (!*words->place.line)
        words->place = place_of_row(job->stuck);
    describe_like(words, job, blamed->like);
    size_t groups = 1;
    for (const struct status_row *row = job->rows; row < job->rows + job->count; row++)
        if (row->like == row && row != blamed->like && groups++ < MAX_DESCRIBED_GROUPS)
            describe_like(words, job, row);
    if (groups > MAX_DESCRIBED_GROUPS)
        TEXT_APPEND(words->evidence, " `cuflame status` has %zu more.", groups - MAX_DESCRIBED_GROUPS);
    TEXT_APPEND(words->advice, "%s", advice_for(blamed));
}

const char *hang_title(const struct hang_words *words) {
    return words->is_over ? "The job was stuck when last heard from" : "The job is stuck";
}

struct number_text hang_stake(const struct hang_words *words) {
    struct number_text stake = {""};
    TEXT_APPEND(stake.text, "no progress for %s", text_of_long_duration(words->quiet_ns).text);
    return stake;
}
