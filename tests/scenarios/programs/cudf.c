// Stands in for libcudf: a thread of its own, and a join under the names that libcudf 26.10 exports.
#include <cuda.h>
#include <pthread.h>
#include <stdint.h>

struct job {
    CUcontext context;
    CUfunction kernel;
    CUresult result;
};

int launch_on_own_thread(CUcontext context, CUfunction kernel);
int join(CUcontext context, CUfunction kernel);
void hash_join(struct job *job) __asm__(
    "_ZN4cudf9hash_joinC1ERKNS_10table_viewENS_13null_equalityEN4cuda3__410stream_refENS5_2mr3__420__version_"
    "bump_ver4_12any_resourceIJNS9_17device_accessibleEEEE");

static void *launch(void *argument) {
    struct job *job = argument;
    uint64_t ns = 1000000;
    cuCtxSetCurrent(job->context);
    job->result = cuLaunchKernel(job->kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&ns}, NULL);
    cuCtxSynchronize();
    return NULL;
}

int launch_on_own_thread(CUcontext context, CUfunction kernel) {
    struct job job = {context, kernel, CUDA_ERROR_UNKNOWN};
    pthread_t thread;
    if (pthread_create(&thread, NULL, launch, &job) == 0)
        pthread_join(thread, NULL);
    return job.result;
}

void hash_join(struct job *job) {
    launch(job);
}

int join(CUcontext context, CUfunction kernel) {
    struct job job = {context, kernel, CUDA_ERROR_UNKNOWN};
    hash_join(&job);
    return job.result;
}
