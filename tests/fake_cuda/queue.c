#include "queue.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { MAX_NODES = 1024 };

struct CUgraph_st {
    size_t count;
    uint32_t id;
    uint32_t recorded_call; // its latest replay, if that was recorded
    bool writes_to_cupti;   // since a replay that was not recorded followed one that was
    struct work nodes[MAX_NODES];
};

struct CUstream_st {
    uint64_t free_ns;
    CUgraph capturing;
    uint32_t id;
};

_Thread_local CUcontext current_context;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct CUstream_st default_streams[DEVICES] = {{.id = 1}, {.id = 2}};
static uint64_t all_free_ns;
static const struct observer *_Atomic current_observer;
static _Atomic uint32_t next_id, last_graph, last_stream = DEVICES;
static _Thread_local uint32_t call_depth, call_id;
static _Thread_local bool call_was_recorded;
static uint32_t id_step;
static _Atomic CUresult fault;

void queue_init(void) {
    next_id = setting("FAKE_CUDA_FIRST_ID", 1);
    id_step = setting("FAKE_CUDA_ID_STEP", 3); // other calls use up ids too
}

void fake_cuda_observe(const struct observer *observer) {
    current_observer = observer;
}

static CUstream resolve(CUstream stream) {
    return stream ? stream : &default_streams[current_context->device];
}

static void tell_of_call(const struct api_call *call) {
    const struct observer *observer = current_observer;
    if (observer)
        observer->on_call(call);
}

static void tell_of_resource(uint32_t callback_id, CUcontext context, CUpti_GraphData graph) {
    const struct observer *observer = current_observer;
    if (observer)
        observer->on_resource(callback_id,
                              &(CUpti_ResourceData){.context = context, .resourceDescriptor = &graph});
}

struct api_call queue_enter(CUpti_CallbackDomain domain, uint32_t callback_id, const void *parameters) {
    if (!call_depth++)
        call_id = atomic_fetch_add(&next_id, id_step);
    struct api_call call = {domain, callback_id,
                            .data = {.callbackSite = CUPTI_API_ENTER,
                                     .functionParams = parameters,
                                     .context = current_context,
                                     .contextUid = current_context ? current_context->device + 1 : 0,
                                     .correlationId = call_id}};
    tell_of_call(&call);
    return call;
}

CUresult queue_leave(struct api_call *call, CUresult result) {
    call->result = result;
    call->data.functionReturnValue = &call->result;
    call->data.callbackSite = CUPTI_API_EXIT;
    tell_of_call(call);
    call_depth--;
    return result;
}

void queue_end_context(CUcontext context) {
    tell_of_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, context, (CUpti_GraphData){0});
}

// A node's handle is its work.
static CUgraphNode add_node(CUgraph graph, struct work work) {
    if (graph->count == MAX_NODES)
        abort();
    work.graph_id = graph->id;
    work.node = (uint64_t)graph->id << 32 | graph->count;
    graph->nodes[graph->count] = work;
    CUgraphNode node = (CUgraphNode)&graph->nodes[graph->count++];
    tell_of_resource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, current_context, (CUpti_GraphData){.node = node});
    return node;
}

bool queue_work(CUstream stream, struct work work) {
    stream = resolve(stream);
    if (stream->capturing) {
        add_node(stream->capturing, work);
        return false;
    }
    uint64_t now = now_ns();
    work.device = current_context->device;
    work.stream = stream->id;
    work.correlation_id = call_id;
    pthread_mutex_lock(&lock);
    work.start_ns = stream->free_ns > now ? stream->free_ns : now;
    stream->free_ns = work.start_ns + work.duration_ns;
    all_free_ns = stream->free_ns > all_free_ns ? stream->free_ns : all_free_ns;
    pthread_mutex_unlock(&lock);
    const struct observer *observer = current_observer;
    if (observer && work.kind && observer->on_work(&work))
        call_was_recorded = true;
    return true;
}

CUresult queue_call(uint32_t callback_id, const void *parameters, CUstream stream, struct work work) {
    if (!current_context)
        return CUDA_ERROR_INVALID_CONTEXT;
    struct api_call call = queue_enter(CUPTI_CB_DOMAIN_DRIVER_API, callback_id, parameters);
    CUresult result = fault;
    if (result == CUDA_SUCCESS && queue_work(stream, work) && work.faults)
        fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    return queue_leave(&call, result);
}

static void wait_until(const uint64_t *free_ns) {
    pthread_mutex_lock(&lock);
    uint64_t end_ns = *free_ns;
    pthread_mutex_unlock(&lock);
    for (uint64_t now; (now = now_ns()) < end_ns;)
        usleep((useconds_t)((end_ns - now) / 1000));
}

void queue_wait(CUstream stream) {
    wait_until(&resolve(stream)->free_ns);
}

CUresult cuCtxSynchronize(void) {
    struct api_call call = queue_enter(CUPTI_CB_DOMAIN_DRIVER_API, CALL(cuCtxSynchronize), NULL);
    wait_until(&all_free_ns);
    return queue_leave(&call, fault);
}

CUresult cuStreamSynchronize(CUstream stream) {
    struct api_call call = queue_enter(CUPTI_CB_DOMAIN_DRIVER_API, CALL(cuStreamSynchronize), NULL);
    queue_wait(stream);
    return queue_leave(&call, fault);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    *stream = calloc(1, sizeof **stream);
    (*stream)->id = ++last_stream;
    return CUDA_SUCCESS;
}

static CUgraph new_graph(void) {
    CUgraph graph = calloc(1, sizeof *graph);
    graph->id = ++last_graph;
    return graph;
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

// Records name the copies that this makes.
CUresult cuGraphInstantiateWithFlags(CUgraphExec *ready, CUgraph graph, unsigned long long flags) {
    struct api_call call = queue_enter(CUPTI_CB_DOMAIN_DRIVER_API, CALL(cuGraphInstantiateWithFlags), NULL);
    CUgraph copy = new_graph();
    for (struct work *node = graph->nodes; node < graph->nodes + graph->count; node++)
        tell_of_resource(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, current_context,
                         (CUpti_GraphData){.node = add_node(copy, *node), .originalNode = (CUgraphNode)node});
    *ready = (CUgraphExec)copy;
    return queue_leave(&call, CUDA_SUCCESS);
}

// Once recorded, a graph goes on writing its times to CUPTI's memory, even after CUPTI has freed that.
CUresult cuGraphLaunch(CUgraphExec ready, CUstream stream) {
    cuGraphLaunch_params parameters = {ready, stream};
    struct api_call call = queue_enter(CUPTI_CB_DOMAIN_DRIVER_API, CALL(cuGraphLaunch), &parameters);
    CUgraph graph = (CUgraph)ready;
    const struct observer *observer = current_observer;
    if (!observer && graph->writes_to_cupti)
        return queue_leave(&call, CUDA_ERROR_LAUNCH_FAILED);
    call_was_recorded = false;
    for (size_t i = 0; i < graph->count; i++)
        queue_work(stream, graph->nodes[i]);
    if (observer && graph->recorded_call && !call_was_recorded) {
        observer->on_overwrite(graph->recorded_call, resolve(stream)->free_ns);
        graph->writes_to_cupti = true;
    }
    graph->writes_to_cupti = graph->writes_to_cupti && !call_was_recorded;
    graph->recorded_call = call_was_recorded ? call_id : 0;
    return queue_leave(&call, CUDA_SUCCESS);
}
