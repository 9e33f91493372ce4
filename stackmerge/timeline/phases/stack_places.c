#include "stackmerge/timeline/phases/stack_places.h"

#include "base/hash.h"
#include "stackmerge/rules/frame_role.h"
#include "stackmerge/rules/framework.h"
#include "stackmerge/view/view.h"

#include <stdlib.h>
#include <string.h>

struct frame_facts {
    bool is_line, is_users, is_host, calls_model, steps_optimizer, compiles;
};

static struct frame_facts facts_of(const struct profile *profile, const struct view *view, uint32_t id) {
    const struct frame *frame = profile_frame(profile, id);
    bool is_python = frame->kind == FRAME_PYTHON;
    return (struct frame_facts){
        frame_kind_is_runtime(frame->kind) || view_is_users(view, id),
        view_is_users(view, id),
        frame_is_marker(frame, MARKER_HOST),
        is_python ? rule_matches_pair(MODEL_CALLS, frame) : frame_begins_origin(frame),
        is_python && rule_matches_pair(OPTIMIZER_STEPS, frame),
        (is_python || frame->kind == FRAME_NATIVE) && rule_matches_pair(COMPILATION, frame)};
}

static struct stack_place descend(struct stack_place place, uint32_t frame, enum frame_kind kind,
                                  struct frame_facts facts) {
    place.shape = kind == FRAME_RANGE ? place.shape : hash_mix(place.shape, frame);
    place.compiles = place.compiles || facts.compiles;
    place.in_host = place.in_host || facts.is_host;
    place.host_line = place.in_host && facts.is_users ? frame : place.host_line;
    place.last_line = facts.is_line && !place.in_host ? frame : place.last_line;
    if (place.in_call)
        return place;
    place.in_call = kind == FRAME_CALL;
    place.launch_line = facts.is_users ? frame : place.launch_line;
    if (place.in_model)
        return place;
    if (facts.is_line || (place.in_call && !place.unit))
        place.unit = place.shape;
    // An optimizer may call the model itself, through a closure.
    place.in_model = facts.calls_model;
    place.in_optimizer = !place.in_model && (place.in_optimizer || facts.steps_optimizer);
    return place;
}

struct stack_place *stack_places_new(const struct profile *profile) {
    struct profile_sizes sizes = profile_sizes(profile);
    struct view *view = view_new(profile, VIEW_DEFAULT);
    struct frame_facts *facts = calloc(sizes.frames, sizeof *facts);
    struct stack_place *places = view && facts ? calloc(sizes.stacks, sizeof *places) : NULL;
    for (uint32_t id = 0; places && id < sizes.frames; id++)
        facts[id] = facts_of(profile, view, id);
    for (uint32_t id = ROOT_STACK + 1; places && id < sizes.stacks; id++) {
        const struct stack *stack = profile_stack(profile, id);
        places[id] = descend(places[stack->parent], stack->frame, profile_leaf(profile, id)->kind,
                             facts[stack->frame]);
    }
    free(facts);
    view_free(view);
    return places;
}
