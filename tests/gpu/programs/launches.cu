// CUDA's newer ways to launch, for Python to call. Each function queues work on one stream, and `ran` says
// how many kernels have run since it was last asked, by a counter on the GPU.
#include <cassert>
#include <cstdint>

#define SCENE extern "C" __attribute__((noinline))

static cudaStream_t stream;
__device__ unsigned finished, turns;

__device__ static void work_for(int us) {
    uint64_t start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < us * UINT64_C(1000));
    atomicAdd(&finished, 1);
}

extern "C" __global__ void plain(int us) {
    work_for(us);
}

extern "C" __global__ void other(int us) {
    work_for(us);
}

extern "C" __global__ void turn(cudaGraphConditionalHandle again, int count, int us) {
    work_for(us);
    cudaGraphSetConditional(again, ++turns % count != 0);
}

extern "C" __global__ void producer(int us) {
    cudaTriggerProgrammaticLaunchCompletion();
    work_for(us);
}

extern "C" __global__ void consumer(int us) {
    cudaGridDependencySynchronize();
    work_for(us);
}

extern "C" __global__ void parent(int us) {
    work_for(0);
    plain<<<1, 1, 0, cudaStreamFireAndForget>>>(us);
}

extern "C" __global__ void graph_parent(cudaGraphExec_t graph) {
    work_for(0);
    cudaGraphLaunch(graph, cudaStreamGraphTailLaunch);
}

extern "C" __global__ void failing(int zero) {
    assert(zero);
}

SCENE int begin() {
    cudaFuncAttributes loaded;
    cudaFuncGetAttributes(&loaded, failing);
    return cudaStreamCreate(&stream);
}

SCENE int ran() {
    unsigned count = 0, zero = 0;
    if (cudaError_t error = cudaStreamSynchronize(stream))
        return -(int)error;
    cudaError_t error = cudaMemcpyFromSymbol(&count, finished, sizeof count);
    cudaMemcpyToSymbol(finished, &zero, sizeof zero);
    return error ? -(int)error : (int)count;
}

SCENE void launch_plain(int us) {
    plain<<<1, 1, 0, stream>>>(us);
}

SCENE void launch_other(int us) {
    other<<<1, 1, 0, stream>>>(us);
}

SCENE void launch_parent(int us) {
    parent<<<1, 1, 0, stream>>>(us);
}

SCENE void launch_graph_parent(cudaGraphExec_t graph) {
    graph_parent<<<1, 1, 0, stream>>>(graph);
}

SCENE void launch_failing() {
    failing<<<1, 1, 0, stream>>>(0);
}

SCENE void launch_pair(int producer_us, int consumer_us) {
    producer<<<1, 1, 0, stream>>>(producer_us);
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t configuration = {1, 1, 0, stream, &early, 1};
    cudaLaunchKernelEx(&configuration, consumer, consumer_us);
}

SCENE void begin_capture() {
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
}

SCENE cudaGraph_t end_capture() {
    cudaGraph_t graph = nullptr;
    cudaStreamEndCapture(stream, &graph);
    return graph;
}

// Within a capture, these add a node after the others.
static void append(cudaGraphNodeParams *node, void (*complete)(cudaGraph_t, cudaGraphNodeParams *)) {
    cudaStreamCaptureStatus status;
    cudaGraph_t graph;
    const cudaGraphNode_t *last;
    size_t count;
    cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &last, nullptr, &count);
    complete(graph, node);
    cudaGraphNode_t added;
    cudaGraphAddNode(&added, graph, last, nullptr, count, node);
    cudaStreamUpdateCaptureDependencies(stream, &added, nullptr, 1, cudaStreamSetCaptureDependencies);
}

SCENE void add_child(cudaGraph_t child) {
    cudaGraphNodeParams node = {cudaGraphNodeTypeGraph};
    node.graph.graph = child;
    append(&node, [](cudaGraph_t, cudaGraphNodeParams *) {});
}

SCENE void add_loop(int count, int us) {
    cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
    append(&loop, [](cudaGraph_t graph, cudaGraphNodeParams *node) {
        cudaGraphConditionalHandleCreate(&node->conditional.handle, graph, 1, cudaGraphCondAssignDefault);
    });
    void *arguments[] = {&loop.conditional.handle, &count, &us};
    cudaKernelNodeParams kernel = {(void *)turn, 1, 1, 0, arguments};
    cudaGraphNode_t added;
    cudaGraphAddKernelNode(&added, loop.conditional.phGraph_out[0], nullptr, 0, &kernel);
}

SCENE cudaGraphExec_t instantiate(cudaGraph_t graph, int for_device) {
    cudaGraphExec_t ready = nullptr;
    cudaGraphInstantiate(&ready, graph, for_device ? cudaGraphInstantiateFlagDeviceLaunch : 0);
    if (for_device)
        cudaGraphUpload(ready, stream);
    return ready;
}

SCENE int update(cudaGraphExec_t ready, cudaGraph_t graph) {
    cudaGraphExecUpdateResultInfo result;
    return cudaGraphExecUpdate(ready, graph, &result);
}

SCENE int replay(cudaGraphExec_t ready) {
    return cudaGraphLaunch(ready, stream);
}
