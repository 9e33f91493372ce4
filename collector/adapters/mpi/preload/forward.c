#include "collector/adapters/mpi/preload/forward.h"

#include "collector/adapters/mpi/listener.h"
#include "collector/host/discovery/discovery.h"
#include "collector/host/discovery/hooks.h"
#include "collector/host/warn.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>

enum { NO_MPI = 1 }; // only 0 means success

static const struct mpi_listener *_Atomic listener;
static atomic_bool has_failed;

// Several threads may run this at once. Each finds the same, and none waits for another that may need the
// loader's lock.
static void find_listener(void) {
    struct library collector;
    struct error error;
    if (!hook_is_allowed(HOOK_MPI)) {
        has_failed = true;
    } else if (discovery_open_collector(&collector, &error) == 0) {
        __typeof__(cuflame_mpi_listener) *ask = dlsym(collector.handle, "cuflame_mpi_listener");
        listener = ask ? ask(MPI_LISTENER_VERSION) : NULL;
        error_set(&error, 0, "%s is of another release than " MPI_LIBRARY, collector.path);
    }
    if (!listener && !atomic_exchange(&has_failed, true))
        warn_user("not recording MPI calls: %s", error.text);
}

__attribute__((noinline)) static mpi_function *meet(const char *symbol, struct routes *routes,
                                                    const void *caller) {
    static atomic_bool warned;
    mpi_function *target = routes_recall(routes, caller);
    if (!target)
        target = routes_learn(routes, symbol, caller);
    if (target && !listener && !has_failed)
        find_listener();
    if (!target && !atomic_exchange(&warned, true))
        warn_user("the program called %s, which no library but " MPI_LIBRARY " has; run it without --mpi",
                  symbol);
    dlerror(); // the program's next dlerror must not return our error
    return target;
}

word forward(const char *symbol, const char *name, struct routes *routes, const void *caller,
             const word *arguments) {
    int saved_errno = errno;
    mpi_function *target = routes_recall(routes, caller);
    if (!target || (!listener && !has_failed))
        target = meet(symbol, routes, caller);
    const struct mpi_listener *timer = listener;
    bool is_timed = target && timer && timer->enter(name, (uintptr_t)arguments);
    errno = saved_errno;
    if (!target)
        return NO_MPI;
    const word *a = arguments;
    word result = target(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12]);
    if (is_timed) {
        saved_errno = errno;
        timer->leave((uintptr_t)arguments);
        errno = saved_errno;
    }
    return result;
}
