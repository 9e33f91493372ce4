#include "stackmerge/analysis/diff/moved_lines.h"

#include "base/hash.h"
#include "base/string_table.h"
#include "stackmerge/analysis/diff/line_match.h"
#include "stackmerge/analysis/diff/moved_files.h"
#include "stackmerge/view/view.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OLD_MARK " (old)"

// Where a frame's shown name has its line: "train.py:step:17", or in others' folded text "step
// (train.py:17)".
struct place {
    size_t stem;     // the length of what comes before the number; of the whole name if there is no number
    const char *end; // what follows the number; NULL if there is none
    uint32_t number;
};

struct numbered {
    uint32_t function, number, frame;
    struct code_line *line;
};

struct side {
    const struct profile *profile;
    const char **files; // by frame, as the later side has them; NULL on that side
    struct view *view;
    struct traits *traits;   // by frame
    struct numbered *frames; // sorted
    size_t count;
    struct code_line *lines;
};

static struct place place_of(const struct side *side, uint32_t frame) {
    const char *name = view_name(side->view, frame);
    enum frame_kind kind = profile_frame(side->profile, frame)->kind;
    const char *colon = view_shows_line(side->view, frame) || kind == FRAME_TEXT ? strrchr(name, ':') : NULL;
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    const char *end = colon ? colon + 1 + digits : NULL;
    if (!digits || digits > 9 || (*end && strcmp(end, ")") != 0))
        return (struct place){.stem = strlen(name)};
    return (struct place){(size_t)(colon - name), end, (uint32_t)strtoul(colon + 1, NULL, 10)};
}

static void add_traits(struct traits *into, const struct traits *from) {
    for (size_t i = 0; i < TRAIT_WORDS; i++)
        into->bits[i] |= from->bits[i];
}

// A frame's traits are the names below it, without their lines and without plumbing.
static int gather_traits(struct side *side) {
    struct profile_sizes sizes = profile_sizes(side->profile);
    struct traits *below = calloc(sizes.stacks, sizeof *below);
    side->traits = calloc(sizes.frames, sizeof *side->traits);
    for (uint32_t id = sizes.stacks - 1; below && side->traits && id > ROOT_STACK; id--) {
        const struct stack *stack = profile_stack(side->profile, id);
        add_traits(&side->traits[stack->frame], &below[id]);
        add_traits(&below[stack->parent], &below[id]);
        uint64_t hash = hash_bytes(0, view_name(side->view, stack->frame), place_of(side, stack->frame).stem);
        bool is_gap = frame_kind_subject(profile_leaf(side->profile, id)->kind) == SUBJECT_GAP;
        if (!is_gap && !view_is_plumbing(side->view, stack->frame))
            below[stack->parent].bits[hash / 64 % TRAIT_WORDS] |= 1ULL << hash % 64;
    }
    int result = below && side->traits ? 0 : -ENOMEM;
    free(below);
    return result;
}

static int by_function_then_number(const void *left, const void *right) {
    const struct numbered *a = left;
    const struct numbered *b = right;
    if (a->function != b->function)
        return a->function < b->function ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

static int list_lines(struct side *side, struct string_table *functions) {
    uint32_t frames = profile_sizes(side->profile).frames;
    side->view = view_new(side->profile, VIEW_DEFAULT);
    side->frames = calloc(frames, sizeof *side->frames);
    side->lines = calloc(frames, sizeof *side->lines);
    if (!side->view || !side->frames || !side->lines || gather_traits(side) < 0)
        return -ENOMEM;
    for (uint32_t id = 0; id < frames; id++) {
        struct place place = place_of(side, id);
        if (!place.end)
            continue;
        char *name;
        const char *file = side->files ? side->files[id] : profile_frame(side->profile, id)->file;
        if (asprintf(&name, "%.*s\n%s", (int)place.stem, view_name(side->view, id), file) < 0)
            return -ENOMEM;
        uint32_t function = string_table_intern(functions, name);
        free(name);
        if (function == NO_ID)
            return -ENOMEM;
        side->frames[side->count++] = (struct numbered){function, place.number, id, NULL};
    }
    qsort(side->frames, side->count, sizeof *side->frames, by_function_then_number);
    for (size_t i = 0, lines = 0; i < side->count; i++) {
        struct numbered *frame = &side->frames[i];
        frame->line =
            i && by_function_then_number(frame - 1, frame) == 0 ? frame[-1].line : &side->lines[lines++];
        frame->line->number = frame->number;
        add_traits(&frame->line->traits, &side->traits[frame->frame]);
    }
    return 0;
}

// One function's frames on one side.
struct stretch {
    const struct side *side;
    const struct numbered *first, *end;
};

// Moves on to the function, which is a later one.
static void advance(struct stretch *stretch, uint32_t function) {
    const struct numbered *last = stretch->side->frames + stretch->side->count;
    for (stretch->first = stretch->end; stretch->first < last && stretch->first->function < function;)
        stretch->first++;
    for (stretch->end = stretch->first; stretch->end < last && stretch->end->function == function;)
        stretch->end++;
}

static size_t count_lines(struct stretch stretch) {
    return (size_t)(stretch.end[-1].line - stretch.first->line) + 1;
}

static uint32_t follow_frame(struct profile *into, const struct side *before, const struct numbered *old,
                             struct stretch after) {
    struct frame frame = *profile_frame(before->profile, old->frame);
    const struct code_line *partner = old->line->partner;
    const struct numbered *heir =
        bsearch(old, after.first, (size_t)(after.end - after.first), sizeof *old, by_function_then_number);
    const char *mark = !partner && heir && heir->line->partner ? OLD_MARK : "";
    uint32_t number = partner ? partner->number : old->number;
    struct place place = place_of(before, old->frame);
    char *name;
    int length = frame_is_line(&frame)
                     ? asprintf(&name, "%s%s", frame.name, mark)
                     : asprintf(&name, "%.*s%s:%u%s", (int)place.stem, frame.name, mark, number, place.end);
    if (length < 0)
        return NO_ID;
    uint32_t id = profile_intern_frame(into, (struct frame){name, before->files[old->frame],
                                                            frame_is_line(&frame) ? number : 0, frame.kind,
                                                            frame.library});
    free(name);
    return id;
}

static int follow_functions(struct profile *into, const struct side *before, const struct side *after,
                            uint32_t *ids) {
    struct stretch old = {before, .end = before->frames};
    struct stretch new = {after, .end = after->frames};
    while (old.end < before->frames + before->count) {
        advance(&new, old.end->function);
        advance(&old, old.end->function);
        if (new.first == new.end)
            continue;
        if (line_match(old.first->line, count_lines(old), new.first->line, count_lines(new)) < 0)
            return -ENOMEM;
        for (const struct numbered *at = old.first; at < old.end; at++) {
            ids[at->frame] = follow_frame(into, before, at, new);
            if (ids[at->frame] == NO_ID)
                return -ENOMEM;
        }
    }
    return 0;
}

// The frame for what came before a gap names a line, which has been followed already.
static int follow_gap_frames(struct profile *into, const struct side *before, uint32_t *ids) {
    uint32_t count = profile_sizes(before->profile).frames;
    for (uint32_t id = 0; id < count; id++) {
        struct frame frame = *profile_frame(before->profile, id);
        const char *colon = strrchr(frame.name, ':');
        if ((frame.kind != FRAME_AFTER && frame.kind != FRAME_AFTER_WAIT) || !frame.line || !colon)
            continue;
        const struct numbered *line = before->frames;
        while (line < before->frames + before->count &&
               (line->number != frame.line ||
                profile_frame(before->profile, line->frame)->file != frame.file ||
                strcmp(view_name(before->view, line->frame), frame.name) != 0))
            line++;
        if (line == before->frames + before->count)
            continue;
        struct frame moved = *profile_frame(into, ids[line->frame]);
        char *name;
        if (asprintf(&name, "%.*s:%u", (int)(colon - frame.name), frame.name, moved.line) < 0)
            return -ENOMEM;
        ids[id] = profile_intern_frame(
            into, (struct frame){name, moved.file, moved.line, frame.kind, frame.library});
        free(name);
        if (ids[id] == NO_ID)
            return -ENOMEM;
    }
    return 0;
}

int moved_lines_follow(struct profile *into, const struct profile *before, const struct profile *after,
                       uint32_t *ids) {
    struct side sides[] = {{.profile = before, .files = moved_files_follow(before, after)},
                           {.profile = after}};
    struct string_table functions;
    string_table_init(&functions, SIZE_MAX);
    int result = sides[0].files ? 0 : -ENOMEM;
    for (uint32_t id = 0; id < profile_sizes(before).frames && result == 0; id++) {
        ids[id] = profile_intern_frame(into, *profile_frame(before, id));
        result = ids[id] == NO_ID ? -ENOMEM : 0;
    }
    for (size_t i = 0; i < 2 && result == 0; i++)
        result = list_lines(&sides[i], &functions);
    if (result == 0)
        result = follow_functions(into, &sides[0], &sides[1], ids);
    if (result == 0)
        result = follow_gap_frames(into, &sides[0], ids);
    for (size_t i = 0; i < 2; i++) {
        view_free(sides[i].view);
        free((void *)sides[i].files);
        free(sides[i].traits);
        free(sides[i].frames);
        free(sides[i].lines);
    }
    string_table_clear(&functions);
    return result;
}
