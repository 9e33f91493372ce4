// What a job survives when a bare CUPTI client leaves it with cuptiFinalize. usage: detach CASE
// A case is a row of steps, with commas between; main() has them. It prints what they took, and then "ok".
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <cupti.h>
#include <malloc.h>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

static CUpti_SubscriberHandle subscriber;
static std::atomic<bool> leaves_in_callback, is_stopping;
static std::atomic<long> launched;
static unsigned long long *counter;
static volatile int *flag;
static cudaStream_t stream, side;
static cudaGraphExec_t graph;
static std::vector<std::thread> threads;

__global__ void add(unsigned long long *counter) {
    atomicAdd(counter, 1);
}

__global__ void wait_for(volatile int *flag) {
    while (!*flag)
        continue;
}

static double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

static void check(int result, const char *what) {
    if (!result)
        return;
    printf("%s: error %d\n", what, result);
    fflush(stdout);
    _exit(1);
}

static void lend(uint8_t **data, size_t *size, size_t *most) {
    *data = (uint8_t *)malloc(*size = 1 << 20);
    *most = 0;
}

static void take(CUcontext, uint32_t, uint8_t *data, size_t, size_t) {
    free(data);
}

static void called(void *, CUpti_CallbackDomain, CUpti_CallbackId, const void *call) {
    if (((const CUpti_CallbackData *)call)->callbackSite == CUPTI_API_EXIT && leaves_in_callback &&
        leaves_in_callback.exchange(false))
        check(cuptiFinalize(), "cuptiFinalize");
}

static void subscribe() {
    check(cuptiSubscribe(&subscriber, called, nullptr), "cuptiSubscribe");
    for (auto id : {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch})
        check(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id), "cuptiEnableCallback");
}

static void switch_records(bool on) {
    check(on ? cuptiActivityRegisterCallbacks(lend, take) : 0, "cuptiActivityRegisterCallbacks");
    check((on ? cuptiActivityEnable : cuptiActivityDisable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL), "records");
    check(on ? 0 : cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED), "cuptiActivityFlushAll");
}

static void launch(cudaStream_t on, int count) {
    for (int i = 0; i < count; i++)
        add<<<1, 1, 0, on>>>(counter);
    check(cudaGetLastError(), "a launch");
    launched += count;
}

static void end_capture() {
    cudaGraph_t captured;
    check(cudaStreamEndCapture(side, &captured), "the capture");
    check(cudaGraphInstantiate(&graph, captured), "cudaGraphInstantiate");
    launched -= 10;
}

static void begin_capture() {
    check(cudaStreamBeginCapture(side, cudaStreamCaptureModeGlobal), "cudaStreamBeginCapture");
    launch(side, 10);
}

static void launch_until_stopped() {
    cudaStream_t own;
    check(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking), "a stream");
    while (!is_stopping) {
        launch(own, 50);
        check(cudaStreamSynchronize(own), "a thread's launches");
    }
}

static void watch() {
    usleep(500000);
    long before = launched;
    usleep(500000);
    printf(" [%ld launches meanwhile]", launched - before);
    *flag = 1;
}

static void step(const std::string &name) {
    if (name == "subscribe")
        subscribe();
    else if (name == "on" || name == "off")
        switch_records(name == "on");
    else if (name == "unsubscribe")
        check(cuptiUnsubscribe(subscriber), "cuptiUnsubscribe");
    else if (name == "leave") // on a thread of the tool's
        std::thread([] { check(cuptiFinalize(), "cuptiFinalize"); }).join();
    else if (name == "leave-in-call") // as NVIDIA advises
        for (leaves_in_callback = true, launch(stream, 1); leaves_in_callback;)
            continue;
    else if (name == "launch")
        launch(stream, 100);
    else if (name == "sync")
        check(cudaStreamSynchronize(stream), "the work");
    else if (name == "begin-capture")
        begin_capture();
    else if (name == "end-capture")
        end_capture();
    else if (name == "graph")
        begin_capture(), end_capture();
    else if (name == "replay")
        check(cudaGraphLaunch(graph, stream), "a replay"), launched += 10;
    else if (name == "spin") // a kernel that waits for the host
        wait_for<<<1, 1, 0, side>>>(flag);
    else if (name == "release")
        *flag = 1;
    else if (name == "thread")
        threads.emplace_back(launch_until_stopped);
    else if (name == "watch") // prints how the launches go on, and then releases that kernel
        threads.emplace_back(watch);
    else if (name == "sleep" || name == "rest")
        usleep(name == "rest" ? 1200000 : 20000);
    else if (name == "storm")
        launch(stream, 20000), step("sync");
    else
        check(1, name.c_str());
}

static long resident_kib() {
    long pages = 0;
    FILE *in = fopen("/proc/self/statm", "r");
    check(!in || fscanf(in, "%*d %ld", &pages) != 1, "statm");
    fclose(in);
    return pages * 4;
}

// The steps after "cycles=N" are repeated.
int main(int, char **argv) {
    setvbuf(stdout, nullptr, _IONBF, 0);
    check(cudaMalloc(&counter, sizeof *counter) || cudaMemset(counter, 0, sizeof *counter) ||
              cudaMallocHost((void **)&flag, sizeof *flag) ||
              cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) ||
              cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking),
          "starting");
    *flag = 1;
    step("spin"), step("launch"), check(cudaDeviceSynchronize(), "loading the kernels");
    *flag = 0;
    std::vector<std::string> repeated;
    int cycles = 0;
    for (char *name = strtok(argv[1], ","); name; name = strtok(nullptr, ",")) {
        if (cycles)
            repeated.push_back(name);
        if (cycles || sscanf(name, "cycles=%d", &cycles) == 1)
            continue;
        double began = now();
        printf("%s", name);
        step(name);
        printf(" %.1f ms, ", (now() - began) * 1e3);
    }
    for (int cycle = 1; cycle <= cycles; cycle++) {
        for (const std::string &name : repeated)
            step(name);
        if (cycle % (cycles / 10) == 0)
            printf("%d: %ld KiB resident, %zu allocated; ", cycle, resident_kib(), (mallinfo2().uordblks + mallinfo2().hblkhd) >> 10);
    }
    is_stopping = *flag = true;
    for (std::thread &thread : threads)
        thread.join();
    unsigned long long counted;
    check(cudaDeviceSynchronize() || cudaMemcpy(&counted, counter, sizeof counted, cudaMemcpyDeviceToHost), "the end");
    check(counted != (unsigned long long)launched, "the count");
    puts("ok");
}
