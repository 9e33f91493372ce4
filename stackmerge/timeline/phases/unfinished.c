#include "stackmerge/timeline/phases/unfinished.h"

#include "stackmerge/state/process_state.h"
#include "stackmerge/timeline/idle.h"
#include "stackmerge/timeline/phases/phases.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

struct held_up {
    struct activity_now now;
    bool is_wanted, has_work;
    uint32_t of_busy, of_call; // label sets of the process on that GPU, or NO_LABELS
};

static bool is_pause(const struct activity_now *now) {
    return now->state == PROCESS_STUCK || (now->state == PROCESS_WAITING && now->waits_for_ranks);
}

// NULL unless the set is of a process that is held up, and of the GPU that it waits for.
static struct held_up *owner_of(struct held_up *all, const struct profile *profile, uint32_t labels) {
    const char *gpu = profile_label_value(profile, labels, "gpu");
    const struct process *process =
        profile_find_process(profile, profile_label_value(profile, labels, "process"));
    struct held_up *own = gpu && process ? &all[process - profile_process(profile, 0)] : NULL;
    const char *awaited = own && own->now.launch ? own->now.launch->gpu : "";
    return own && own->is_wanted && (!*awaited || strcmp(awaited, gpu) == 0) ? own : NULL;
}

static void find_labels(struct held_up *all, const struct profile *profile) {
    for (uint32_t id = 0; id < profile_sizes(profile).points; id++) {
        const struct point *point = profile_point(profile, id);
        struct held_up *own = point->series == SERIES_BUSY ? owner_of(all, profile, point->labels) : NULL;
        if (own)
            own->of_busy = point->labels;
    }
    for (uint32_t id = 0; id < profile_sizes(profile).samples; id++) {
        const struct sample *sample = profile_sample(profile, id);
        struct held_up *own = owner_of(all, profile, sample->labels);
        if (own) {
            own->of_call = sample->labels;
            own->has_work = own->has_work || sample->values[METRIC_GPU_TIME];
        }
    }
}

// Those of its busy time, or before any work has ended those of a call. NO_ID if it has none, as in a part
// that is chosen by thread.
static uint32_t labels_of(struct profile *profile, const struct held_up *own, enum phase phase) {
    uint32_t found = own->of_busy || own->has_work ? own->of_busy : own->of_call;
    if (found == NO_LABELS)
        return NO_ID;
    struct label labels[MAX_LABELS + 1];
    size_t count = 0;
    for (size_t i = 0, all = profile_labels(profile, found, labels); i < all; i++)
        if (strcmp(labels[i].key, PHASE_KEY) != 0)
            labels[count++] = labels[i];
    if (phase != PHASE_STEADY)
        labels[count++] = (struct label){PHASE_KEY, phase_names[phase]};
    return profile_intern_labels(profile, labels, count);
}

static uint32_t push_stack(struct profile *profile, uint32_t onto, const struct heartbeat *heartbeat,
                           uint32_t stack) {
    const struct frame *frames[MAX_HEARTBEAT_DEPTH];
    for (size_t i = 0, count = heartbeat_frames(heartbeat->stacks, stack, frames); i < count; i++)
        onto = profile_push_frame(profile, onto, *frames[i]);
    return onto;
}

static int spread(struct profile *profile, struct sample sample, enum metric metric, struct time_span span,
                  unsigned state) {
    int result = 0;
    for (int64_t at = span.start_ns, next; at < span.end_ns && result == 0; at = next) {
        struct bucket bucket = bucket_for_piece(at, span.end_ns - span.start_ns);
        next = MIN(span.end_ns, bucket.start_ns + bucket.width_ns);
        sample.bucket = profile_intern_bucket(profile, bucket);
        sample.values[metric] = next - at;
        result = profile_add_sample(profile, &sample);
        if (result == 0 && state)
            result = profile_add_point(
                profile, (struct point){SERIES_BUSY, sample.bucket, sample.labels, 0, next - at});
        if (result == 0 && state)
            result = profile_add_point(
                profile, (struct point){SERIES_STATES, sample.bucket, sample.labels, state, next - at});
    }
    return result == -EOVERFLOW ? 0 : result;
}

static int add_for(struct profile *profile, const struct process *process, const struct held_up *own) {
    const struct heartbeat *heartbeat = process->heartbeat;
    struct activity_now now = own->now;
    struct sample sample = {.labels = labels_of(profile, own, is_pause(&now) ? PHASE_PAUSE : PHASE_STEADY)};
    if (sample.labels == NO_ID)
        return 0;
    uint32_t root = profile_push_marker(profile, ROOT_STACK, MARKER_UNFINISHED);
    int64_t ns = now.launch ? MIN(now.launch->age_ns, heartbeat->quiet_ns) : heartbeat->quiet_ns;
    struct time_span span = {MAX(process->heartbeat_ns - ns, process->start_ns),
                             MIN(process->heartbeat_ns, LATEST_NS)};
    if (now.launch) {
        sample.stack = push_stack(profile, root, heartbeat, now.launch->stack);
    } else {
        uint32_t stall =
            profile_push_frame(profile, root, (struct frame){IDLE_STALL, "", .kind = FRAME_IDLE});
        sample.subject = profile_push_frame(profile, stall,
                                            (struct frame){"[after its last work]", "", .kind = FRAME_AFTER});
        sample.stack = push_stack(profile, profile_push_marker(profile, sample.subject, MARKER_HOST),
                                  heartbeat, now.thread->stack);
    }
    if (sample.stack == NO_ID)
        return -ENOMEM;
    return now.launch ? spread(profile, sample, METRIC_GPU_TIME, span,
                               STATE_OF(now.waits_for_ranks ? ACTIVITY_COMMUNICATION : ACTIVITY_KERNEL))
                      : spread(profile, sample, METRIC_IDLE, span, 0);
}

int unfinished_add(struct profile *profile) {
    // An export with phases has them already.
    if (profile_find_frame(profile, (struct frame){MARKER_UNFINISHED, "", .kind = FRAME_MARKER}) != NO_ID)
        return 0;
    uint32_t count = profile_sizes(profile).processes;
    struct held_up *all = calloc((size_t)count + 1, sizeof *all);
    if (!all)
        return -ENOMEM;
    bool has_any = false;
    for (uint32_t id = 0; id < count; id++) {
        const struct process *process = profile_process(profile, id);
        if (process->heartbeat && process->ending <= ENDING_CANCELLED)
            all[id].now = heartbeat_judge(process->heartbeat);
        all[id].is_wanted = all[id].now.launch || (all[id].now.thread && is_pause(&all[id].now));
        has_any = has_any || all[id].is_wanted;
    }
    if (has_any)
        find_labels(all, profile);
    int result = 0;
    for (uint32_t id = 0; id < count && result == 0; id++)
        result = all[id].is_wanted ? add_for(profile, profile_process(profile, id), &all[id]) : 0;
    free(all);
    return result;
}
