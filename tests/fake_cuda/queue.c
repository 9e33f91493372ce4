#include "queue.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { MAX_NODES = 1024 };

struct CUgraph_st {
    size_t count;
    struct work nodes[MAX_NODES];
};

struct CUstream_st {
    uint64_t free_ns;
    CUgraph capturing;
};

_Thread_local CUcontext current_context;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct CUstream_st default_streams[DEVICES];
static uint64_t all_free_ns;
static const struct observer *_Atomic current_observer;
static _Atomic uint32_t next_id;
static uint32_t id_step;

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

static void enqueue(CUstream stream, struct work work) {
    if (stream->capturing) {
        if (stream->capturing->count == MAX_NODES)
            abort();
        stream->capturing->nodes[stream->capturing->count++] = work;
        return;
    }
    uint64_t now = now_ns();
    work.device = current_context->device;
    pthread_mutex_lock(&lock);
    work.start_ns = stream->free_ns > now ? stream->free_ns : now;
    stream->free_ns = work.start_ns + work.duration_ns;
    all_free_ns = stream->free_ns > all_free_ns ? stream->free_ns : all_free_ns;
    pthread_mutex_unlock(&lock);
    const struct observer *observer = current_observer;
    if (observer)
        observer->on_work(&work);
}

static CUresult call(uint32_t callback_id, CUstream stream, const struct work *works, size_t count,
                     uint32_t graph_id) {
    if (!current_context)
        return CUDA_ERROR_INVALID_CONTEXT;
    uint32_t id = atomic_fetch_add(&next_id, id_step);
    const struct observer *observer = current_observer;
    if (observer)
        observer->on_call(callback_id, id, CUPTI_API_ENTER);
    for (size_t i = 0; i < count; i++) {
        struct work work = works[i];
        work.correlation_id = id;
        work.graph_id = graph_id;
        enqueue(resolve(stream), work);
    }
    if (observer)
        observer->on_call(callback_id, id, CUPTI_API_EXIT);
    return CUDA_SUCCESS;
}

CUresult queue_call(uint32_t callback_id, CUstream stream, struct work work) {
    return call(callback_id, stream, &work, 1, 0);
}

static CUresult wait_until(const uint64_t *free_ns) {
    pthread_mutex_lock(&lock);
    uint64_t end_ns = *free_ns;
    pthread_mutex_unlock(&lock);
    for (uint64_t now; (now = now_ns()) < end_ns;)
        usleep((useconds_t)((end_ns - now) / 1000));
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    return wait_until(&all_free_ns);
}

CUresult cuStreamSynchronize(CUstream stream) {
    return wait_until(&resolve(stream)->free_ns);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    *stream = calloc(1, sizeof **stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    stream->capturing = calloc(1, sizeof *stream->capturing);
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    *graph = stream->capturing;
    stream->capturing = NULL;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *ready, CUgraph graph, unsigned long long flags) {
    *ready = (CUgraphExec)graph;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec ready, CUstream stream) {
    CUgraph graph = (CUgraph)ready;
    return call(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, stream, graph->nodes, graph->count, 1);
}
