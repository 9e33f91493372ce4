#include "queue.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

_Thread_local CUcontext current_context;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct CUstream_st default_streams[DEVICES] = {{.id = 1}, {.id = 2}};
static uint64_t all_free_ns;
const struct observer *_Atomic current_observer;
static _Atomic uint32_t next_id, last_stream = DEVICES;
static _Thread_local uint32_t call_depth;
_Thread_local uint32_t call_id;
static uint32_t id_step, queue_ms;
static _Thread_local bool is_unrecorded;
_Atomic CUresult fault;

void queue_init(void) {
    next_id = setting("FAKE_CUDA_FIRST_ID", 1);
    id_step = setting("FAKE_CUDA_ID_STEP", 3); // other calls use up ids too
    queue_ms = setting("FAKE_CUDA_QUEUE_MS", 0);
}

void fake_cuda_observe(const struct observer *observer) {
    current_observer = observer;
}

CUstream queue_stream(CUstream stream) {
    return stream ? stream : &default_streams[current_context->device];
}

static void tell_of_call(const struct api_call *call) {
    const struct observer *observer = current_observer;
    if (observer)
        observer->on_call(call);
}

void queue_tell_of_resource(uint32_t callback_id, void *descriptor) {
    const struct observer *observer = current_observer;
    if (observer)
        observer->on_resource(
            callback_id, &(CUpti_ResourceData){.context = current_context, .resourceDescriptor = descriptor});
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
    CUcontext before = current_context;
    current_context = context;
    queue_tell_of_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, NULL);
    current_context = before;
}

void fake_cuda_fault(void) {
    fault = CUDA_ERROR_ILLEGAL_ADDRESS;
}

uint64_t queue_occupy(CUstream stream, uint64_t duration_ns) {
    uint64_t now = now_ns();
    pthread_mutex_lock(&lock);
    uint64_t start_ns = stream->last_start_ns = stream->free_ns > now ? stream->free_ns : now;
    stream->free_ns = start_ns + duration_ns;
    all_free_ns = stream->free_ns > all_free_ns ? stream->free_ns : all_free_ns;
    pthread_mutex_unlock(&lock);
    return start_ns;
}

bool queue_record(const struct work *work) {
    const struct observer *observer = current_observer;
    return observer && work->kind && !is_unrecorded && observer->on_work(work);
}

static void wait_until(const uint64_t *free_ns, uint64_t early_ns) {
    pthread_mutex_lock(&lock);
    uint64_t end_ns = *free_ns;
    pthread_mutex_unlock(&lock);
    for (uint64_t now; (now = now_ns() + early_ns) < end_ns;)
        usleep((useconds_t)((end_ns - now) / 1000));
}

// A thread whose launch loses CUPTI's hooks halfway is never recorded again.
static void wait_for_room(CUstream stream) {
    const struct observer *observer = current_observer;
    bool was_hooked = observer && observer->hooks_launches();
    wait_until(&stream->free_ns, queue_ms * UINT64_C(1000000));
    is_unrecorded = is_unrecorded || (was_hooked && !observer->hooks_launches());
}

bool queue_work(CUstream stream, struct work work) {
    stream = queue_stream(stream);
    if (stream->capturing) {
        graphs_add_node(stream->capturing, work);
        return false;
    }
    if (queue_ms)
        wait_for_room(stream);
    uint64_t early_ns = work.is_dependent ? stream->last_start_ns : 0;
    work.device = current_context->device;
    work.stream = stream->id;
    work.correlation_id = call_id;
    work.start_ns = queue_occupy(stream, work.duration_ns + work.hidden_ns);
    if (early_ns && work.start_ns > now_ns()) {
        work.duration_ns += work.start_ns - early_ns;
        work.start_ns = early_ns;
    }
    queue_record(&work);
    return true;
}

uint32_t queue_new_stream_id(void) {
    return ++last_stream;
}

CUresult queue_call(uint32_t callback_id, const void *parameters, CUstream stream, struct work work) {
    if (!current_context)
        return CUDA_ERROR_INVALID_CONTEXT;
    struct api_call call = queue_enter(CUPTI_CB_DOMAIN_DRIVER_API, callback_id, parameters);
    call.data.symbolName = work.name;
    CUresult result = fault;
    if (result == CUDA_SUCCESS && queue_work(stream, work) && work.faults)
        fake_cuda_fault();
    return queue_leave(&call, result);
}

void queue_wait(CUstream stream) {
    wait_until(&queue_stream(stream)->free_ns, 0);
}

void fake_cuda_await_work(void) {
    wait_until(&all_free_ns, 0);
}

CUresult cuCtxSynchronize(void) {
    struct api_call call = queue_enter(CUPTI_CB_DOMAIN_DRIVER_API, CALL(cuCtxSynchronize), NULL);
    wait_until(&all_free_ns, 0);
    return queue_leave(&call, fault);
}

CUresult cuStreamQuery(CUstream stream) {
    pthread_mutex_lock(&lock);
    bool is_busy = queue_stream(stream)->free_ns > now_ns();
    pthread_mutex_unlock(&lock);
    return is_busy ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    struct api_call call = queue_enter(CUPTI_CB_DOMAIN_DRIVER_API, CALL(cuStreamSynchronize), NULL);
    queue_wait(stream);
    return queue_leave(&call, fault);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    *stream = calloc(1, sizeof **stream);
    (*stream)->id = queue_new_stream_id();
    return CUDA_SUCCESS;
}
