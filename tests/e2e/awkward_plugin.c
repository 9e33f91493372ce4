// While it is being loaded, and the loader's lock is held, it waits for a thread that launches.
#include <pthread.h>

void *launch_once(void *unused);

__attribute__((constructor)) static void start(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, launch_once, NULL) == 0)
        pthread_join(thread, NULL);
}
