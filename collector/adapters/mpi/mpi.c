// What runs on the program's thread around each MPI call. From a stack that the thread has called from
// before, it takes no lock, allocates nothing and makes no system call.
#include "collector/adapters/mpi/listener.h"
#include "collector/control/lifecycle.h"
#include "collector/host/discovery/discovery.h"
#include "collector/launch/launch.h"

// An error handler may leave a call by an exception or a longjmp. The next call that is no deeper on the
// stack shows that it is over.
static bool enter(const char *name, uintptr_t frame) {
    struct launching_thread *thread = launch_is_recording() ? thread_current() : NULL;
    if (!thread || frame < thread->mpi_frame)
        return false;
    uint16_t epoch = (uint16_t)launch_epoch_now();
    struct site site = launch_site_of(thread, name);
    thread->mpi_call = (struct event){
        .kind = EVENT_CALL,
        .role = CALL_MPI,
        .device = NO_DEVICE,
        .thread = thread->id,
        .sampling = EXACT_WEIGHT,
        .site = {open_ranges_append(&thread->ranges, site.stack, capture_task(thread->capture)), site.labels,
                 epoch}};
    thread->mpi_frame = frame;
    capture_set_mpi_call(thread->capture, name);
    thread->mpi_call.start_ns = call_clock_now(&thread->clock);
    return true;
}

static void leave(uintptr_t frame) {
    struct launching_thread *thread = thread_current();
    if (!thread || frame != thread->mpi_frame)
        return;
    thread->mpi_call.end_ns = call_clock_now(&thread->clock);
    thread->mpi_frame = 0;
    capture_set_mpi_call(thread->capture, NULL);
    events_add(&thread->mpi_call);
}

EXPORT const struct mpi_listener *cuflame_mpi_listener(int version) {
    static const struct mpi_listener listener = {enter, leave};
    if (version != MPI_LISTENER_VERSION)
        return NULL;
    if (injection_is_ours())
        lifecycle_start_before_cuda();
    return &listener;
}
