#include "graph_events.h"

#include "api.h"
#include "body_buffer.h"
#include "device_launch.h"
#include "graphs/execs.h"
#include "kinds.h"

#include <stdlib.h>

// The headers of early CUPTI 12 lack these.
enum { NODE_UPDATED = 22, NODE_SET_PARAMS = 23, FIRST_WITH_UPDATES = 130000, CONDITIONAL_NODE = 13 };

const uint32_t graph_event_ids[] = {CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
                                    CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
                                    CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING,
                                    CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED,
                                    NODE_UPDATED,
                                    NODE_SET_PARAMS,
                                    0};

struct clone {
    CUgraphNode handle; // the key
    uint64_t id;        // 0 once it is destroyed
    CUgraphNode kernel; // its original, if that is a kernel's node
};

// A node's id is its graph's, above its index.
static uint64_t id_of(CUgraphNode node) {
    uint64_t id = 0;
    return node && cupti.node_id(node, &id) == CUPTI_SUCCESS ? id : 0;
}

uint32_t graph_events_exec_id(uintptr_t graph) {
    uint32_t id = 0;
    return graph && cupti.exec_id((CUgraphExec)graph, &id) == CUPTI_SUCCESS ? id : 0;
}

static void note_clone(struct instantiation *instantiation, struct clone clone, CUgraphNode original) {
    CUgraphNodeType type;
    if (cupti.node_type(original, &type) == CUDA_SUCCESS) {
        instantiation->is_conditional = instantiation->is_conditional || (int)type == CONDITIONAL_NODE;
        clone.kernel = type == CU_GRAPH_NODE_TYPE_KERNEL ? original : NULL;
    }
    if (!instantiation->clones.row_size)
        table_init(&instantiation->clones, offsetof(struct clone, id), sizeof clone, NO_ID);
    uint32_t row = table_intern(&instantiation->clones, &clone);
    if (row != NO_ID)
        *(struct clone *)table_row(&instantiation->clones, row) = clone;
}

static void forget_clone(struct instantiation *instantiation, CUgraphNode node) {
    uint32_t row = table_find(&instantiation->clones, &node);
    if (row != NO_ID)
        ((struct clone *)table_row(&instantiation->clones, row))->id = 0;
}

static bool uses_dynamic_parallelism(CUgraphNode kernel) {
    CUDA_KERNEL_NODE_PARAMS parameters = {0};
    const char *name = NULL;
    if (!kernel || !device_launch_is_possible() ||
        cupti.kernel_node_parameters(kernel, &parameters) != CUDA_SUCCESS)
        return false;
    if (!parameters.func || cupti.function_name(&name, parameters.func) != CUDA_SUCCESS)
        cupti.kernel_name(&name, parameters.kern ? parameters.kern : (CUkernel)parameters.func);
    return device_launch_of(name) & LAUNCHES_KERNELS;
}

// The nodes of child graphs and of conditional bodies have moved into the executable graph, and have new ids
// that no callback announces.
static void finish(struct instantiation *instantiation, uint32_t exec, node_listener *listener) {
    enum exec_kind kind = device_launch_is_possible() ? EXEC_UNKNOWN : EXEC_PLAIN;
    if (instantiation->is_conditional) {
        kind = body_buffer_exists() ? EXEC_CONDITIONAL : EXEC_HIDES_TURNS;
        kinds_keep_on();
    }
    for (uint32_t row = 0; row < instantiation->clones.count; row++) {
        const struct clone *clone = table_row(&instantiation->clones, row);
        uint64_t id = clone->id && clone->id >> 32 != exec ? id_of(clone->handle) : 0;
        if (id && id != clone->id)
            listener(id, clone->id);
        if (uses_dynamic_parallelism(clone->kernel))
            kind = EXEC_UNTRACEABLE;
    }
    table_clear(&instantiation->clones);
    if (!exec)
        return;
    execs_note(exec, (struct exec){kind, 0});
    execs_note_tracing(exec, kinds_opening(), NOT_REPLAYED);
}

void graph_events_take(uint32_t id, const void *data, struct instantiation *instantiation,
                       node_listener *listener) {
    const CUpti_GraphData *graph = data;
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING) {
        if (instantiation)
            forget_clone(instantiation, graph->node);
    } else if (id == CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED) {
        if (instantiation)
            finish(instantiation, graph_events_exec_id((uintptr_t)graph->graphExec), listener);
    } else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED || id == NODE_UPDATED) {
        uint64_t node = id_of(graph->node);
        uint64_t original = id_of(graph->originalNode);
        if (!node || !original)
            return;
        if (id == NODE_UPDATED) { // its original is the node that changes
            listener(original, node);
            return;
        }
        listener(node, original);
        if (instantiation)
            note_clone(instantiation, (struct clone){graph->node, node, NULL}, graph->originalNode);
    } else if (!instantiation && id_of(graph->node)) {
        listener(id_of(graph->node), 0);
    }
}

// CUPTI 12 has no callback for the nodes. An update pairs them in the order in which they were added.
static void pair_updated_nodes(struct graph_update update, node_listener *listener) {
    uint64_t exec = graph_events_exec_id(update.exec);
    size_t count = 0;
    if (!exec || cupti.graph_nodes((CUgraph)update.source, NULL, &count) != CUDA_SUCCESS)
        return;
    CUgraphNode *nodes = (CUgraphNode *)calloc(count + 1, sizeof *nodes);
    if (nodes && cupti.graph_nodes((CUgraph)update.source, nodes, &count) == CUDA_SUCCESS)
        for (size_t i = 0; i < count && id_of(nodes[i]); i++)
            listener(exec << 32 | i, id_of(nodes[i]));
    free((void *)nodes);
}

void graph_events_end_call(const struct call *call, struct instantiation *instantiation,
                           node_listener *listener) {
    if (cupti.version < FIRST_WITH_UPDATES)
        pair_updated_nodes(calls_graph_update(call), listener);
    table_clear(&instantiation->clones);
    instantiation->is_conditional = false;
}
