// The driver's graphs. Their nodes run one after the other, and a node's handle is its work.
#include "queue.h"

#include <stdatomic.h>

enum { MAX_NODES = 1024 };

struct CUgraph_st {
    uint32_t id;
    uint32_t body_stream;
    size_t count;
    uint32_t recorded_call; // its latest replay, if that was recorded
    bool writes_to_cupti;   // since a replay that was not recorded followed one that was
    bool has_all_turns;     // CUPTI was there when it was instantiated, and can record loops
    uint64_t loops_end_ns;
    struct work nodes[MAX_NODES];
};

static _Atomic uint32_t last_graph;
static _Atomic int64_t last_grid;

static CUgraph new_graph(void) {
    CUgraph graph = calloc(1, sizeof *graph);
    graph->id = ++last_graph;
    return graph;
}

static void tell_of_node(uint32_t callback_id, struct work *node, struct work *original) {
    queue_tell_of_resource(
        callback_id, &(CUpti_GraphData){.node = (CUgraphNode)node, .originalNode = (CUgraphNode)original});
}

CUgraphNode graphs_add_node(CUgraph graph, struct work work) {
    if (graph->count == MAX_NODES)
        abort();
    work.graph_id = graph->id;
    work.node = (uint64_t)graph->id << 32 | graph->count;
    struct work *node = &graph->nodes[graph->count++];
    *node = work;
    tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, node, NULL);
    return (CUgraphNode)node;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    stream->capturing = new_graph();
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    *graph = stream->capturing;
    stream->capturing = NULL;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    *status =
        queue_stream(stream)->capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    return CUDA_SUCCESS;
}

// Within a capture, adds a WHILE node that takes so many turns; with 0, a child graph.
CUresult fake_cuda_nest(CUstream stream, CUgraph inner, uint64_t turns);

CUresult fake_cuda_nest(CUstream stream, CUgraph inner, uint64_t turns) {
    graphs_add_node(stream->capturing, (struct work){.inner = inner, .turns = turns});
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type) {
    const struct work *work = (const struct work *)node;
    *type = work->turns   ? (CUgraphNodeType)CONDITIONAL_NODE
            : work->inner ? CU_GRAPH_NODE_TYPE_GRAPH
                          : CU_GRAPH_NODE_TYPE_KERNEL;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *parameters) {
    parameters->func = (CUfunction)((const struct work *)node)->name;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction function) {
    *name = (const char *)function;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    *value = attribute == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES && strstr((const char *)function, "spilling")
                 ? 64
                 : 0;
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    *count = graph->count;
    for (size_t i = 0; nodes && i < graph->count; i++)
        nodes[i] = (CUgraphNode)&graph->nodes[i];
    return CUDA_SUCCESS;
}

static CUgraph clone_graph(CUgraph graph) { // NOLINT(misc-no-recursion)
    CUgraph copy = new_graph();
    for (struct work *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        struct work *clone = (struct work *)graphs_add_node(copy, *node);
        clone->grid_id = node->inner && !node->turns ? 0 : ++last_grid;
        clone->inner = node->inner ? clone_graph(node->inner) : NULL;
        last_grid += node->turns != 0; // a conditional node has a grid on either side of its body
        tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, clone, node);
    }
    return copy;
}

// The inner graphs' nodes get new ids, without a word. A child graph's own node goes.
static void flatten(CUgraph graph, CUgraph ready, uint32_t *count) { // NOLINT(misc-no-recursion)
    for (struct work *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        if (!node->inner)
            continue;
        for (struct work *moved = node->inner->nodes; moved < node->inner->nodes + node->inner->count;
             moved++) {
            moved->graph_id = ready->id;
            moved->node = (uint64_t)ready->id << 32 | (*count)++;
        }
        flatten(node->inner, ready, count);
        if (!node->turns) {
            tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, node, NULL);
            node->node = 0;
        }
    }
}

// Records name the copies that this makes.
CUresult cuGraphInstantiateWithFlags(CUgraphExec *ready, CUgraph graph, unsigned long long flags) {
    struct api_call call = queue_enter(CUPTI_CB_DOMAIN_DRIVER_API, CALL(cuGraphInstantiateWithFlags), NULL);
    CUgraph copy = clone_graph(graph);
    flatten(copy, copy, &(uint32_t){(uint32_t)copy->count});
    copy->has_all_turns = current_observer && cupti_version() >= 28;
    copy->body_stream = queue_new_stream_id();
    *ready = (CUgraphExec)copy;
    queue_tell_of_resource(CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED, &(CUpti_GraphData){.graphExec = *ready});
    return queue_leave(&call, CUDA_SUCCESS);
}

CUresult cuGraphExecUpdate(CUgraphExec ready, CUgraph graph, CUgraphExecUpdateResultInfo *result) {
    struct api_call call = queue_enter(CUPTI_CB_DOMAIN_DRIVER_API, CALL(cuGraphExecUpdate_v2),
                                       &(cuGraphExecUpdate_v2_params){ready, graph, result});
    for (size_t i = 0; i < graph->count; i++) {
        struct work *node = &((CUgraph)ready)->nodes[i];
        node->name = graph->nodes[i].name;
        node->duration_ns = graph->nodes[i].duration_ns;
        if (cupti_version() >= 130000) {
            tell_of_node(NODE_UPDATED, &graph->nodes[i], node);
            tell_of_node(NODE_SET_PARAMS, node, NULL);
        }
    }
    return queue_leave(&call, CUDA_SUCCESS);
}

static void run_loop(CUgraph ready, const struct work *loop, CUstream stream) {
    const struct work *body = loop->inner->nodes;
    uint64_t period_ns = 0;
    for (size_t i = 0; i < loop->inner->count; i++)
        period_ns += body[i].duration_ns;
    uint64_t start_ns = queue_occupy(stream, period_ns * loop->turns);
    ready->loops_end_ns = start_ns + period_ns * loop->turns;
    for (size_t i = 0; i < loop->inner->count; start_ns += body[i++].duration_ns) {
        struct work work = body[i];
        work.device = current_context->device;
        work.stream = ready->body_stream;
        work.start_ns = start_ns + (ready->has_all_turns ? 0 : period_ns * (loop->turns - 1));
        work.correlation_id = ready->has_all_turns ? 0 : call_id;
        work.turns = ready->has_all_turns ? loop->turns : 0;
        work.period_ns = period_ns;
        if (!ready->has_all_turns && loop != ready->nodes)
            work.node = work.graph_id = 0;
        queue_record(&work);
    }
}

static void run(CUgraph ready, CUgraph graph, CUstream stream) { // NOLINT(misc-no-recursion)
    for (const struct work *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        if (node->hidden_ns && current_observer && current_observer->records_kernels())
            fake_cuda_fault(); // CUPTI cannot trace dynamic parallelism in a graph
        if (node->turns)
            run_loop(ready, node, stream);
        else if (node->inner)
            run(ready, node->inner, stream);
        else
            queue_work(stream, *node);
    }
}

// Once recorded, a graph goes on writing its times to CUPTI's memory, even after CUPTI has freed that.
CUresult cuGraphLaunch(CUgraphExec ready, CUstream stream) {
    cuGraphLaunch_params parameters = {ready, stream};
    struct api_call call = queue_enter(CUPTI_CB_DOMAIN_DRIVER_API, CALL(cuGraphLaunch), &parameters);
    CUgraph graph = (CUgraph)ready;
    const struct observer *observer = current_observer;
    if (fault || (!observer && graph->writes_to_cupti))
        return queue_leave(&call, CUDA_ERROR_LAUNCH_FAILED);
    bool is_recorded = observer && observer->records_kernels();
    // As on a shared GPU, a replay that is still in its loops does not survive a change of tracing.
    if (is_recorded != (graph->recorded_call != 0) && graph->loops_end_ns > now_ns())
        fake_cuda_fault();
    run(graph, graph, queue_stream(stream));
    if (observer && graph->recorded_call && !is_recorded) {
        observer->on_overwrite(graph->recorded_call, queue_stream(stream)->free_ns);
        graph->writes_to_cupti = true;
    }
    graph->writes_to_cupti = graph->writes_to_cupti && !is_recorded;
    graph->recorded_call = is_recorded ? call_id : 0;
    return queue_leave(&call, CUDA_SUCCESS);
}
