#include "collector/sources/cupti/client/unsubscribe.h"

#include "base/background_thread.h"
#include "collector/host/redirect.h"
#include "collector/host/warn.h"
#include "collector/sources/cupti/client/quarantine.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t leaving_thread; // which holds the lock
static void *_Atomic its_free;

static void release(void *block) {
    ((void (*)(void *))its_free)(block);
}

static void free_or_keep(void *block) {
    pid_t thread = atomic_load_explicit(&leaving_thread, memory_order_relaxed);
    if (thread && thread == current_thread_id())
        quarantine_add(block, 0, release);
    else
        release(block);
}

CUptiResult unsubscribe_safely(CUpti_SubscriberHandle subscriber) {
    static bool has_tried;
    pthread_mutex_lock(&lock);
    if (!has_tried) {
        has_tried = true;
        its_free = (void *)free;
        if (!redirect_import(cupti.unsubscribe, "free", free_or_keep, &its_free))
            warn_user("cannot guard CUPTI's memory on this system; stop or pause recording only while no "
                      "other thread is in a CUDA call");
    }
    leaving_thread = current_thread_id();
    CUptiResult result = cupti.unsubscribe(subscriber);
    leaving_thread = 0;
    pthread_mutex_unlock(&lock);
    return result;
}
