#include "collector/sources/cupti/graphs/recorded_work.h"

#include "collector/sources/cupti/graphs/device_launch.h"

void recorded_work_add(struct recorded_work *work, const struct operation *operation,
                       uint32_t launch_stream) {
    // A loop that is still running may have left the start of one turn and the end of the one before.
    bool has_times = operation->start_ns && operation->end_ns >= operation->start_ns;
    uint64_t duration_ns = has_times ? operation->end_ns - operation->start_ns : 0;
    if (!work->count++) {
        work->first_ns = work->shortest_ns = UINT64_MAX;
        work->first_grid = INT64_MAX;
    }
    work->total_ns += duration_ns;
    work->first_ns = has_times && operation->start_ns < work->first_ns ? operation->start_ns : work->first_ns;
    work->shortest_ns = duration_ns < work->shortest_ns ? duration_ns : work->shortest_ns;
    if ((uint32_t)operation->node > work->last_node_index)
        work->last_node_index = (uint32_t)operation->node;
    work->is_on_launch_stream = work->is_on_launch_stream || operation->stream == launch_stream;
    if (operation->kind != FRAME_KERNEL)
        return;
    work->has_kernel_without_node = work->has_kernel_without_node || !operation->graph;
    if (operation->grid_id < work->first_grid) {
        work->first_grid = operation->grid_id;
        work->index_of_first_grid = (uint32_t)operation->node;
    }
    work->last_grid = operation->grid_id > work->last_grid ? operation->grid_id : work->last_grid;
    work->launches_from_device = work->launches_from_device || device_launch_of(operation->name);
}

// A body's record names no graph, unless its conditional node comes first. That node has an index but no
// record, as a child graph does. Unlike that, it uses up grid ids; and if it has no neighbours, nothing runs
// on the stream of the launch.
bool recorded_work_has_conditional_node(const struct recorded_work *work) {
    return work->has_kernel_without_node ||
           (work->index_of_first_grid && work->last_node_index >= work->count &&
            (work->last_grid - work->first_grid >= work->count || !work->is_on_launch_stream));
}
