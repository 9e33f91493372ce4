// A stand-in for libtorch_python.so, with what cuflame knows of the real one: the row of run_backward in a
// table of methods, a thread named pt_autograd_0, and the names of the engine's and a node's functions.
#include <cuda.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <unistd.h>

// From CPython's stable ABI.
int PyArg_ParseTuple(void *arguments, const char *format, ...);
void *Py_BuildValue(const char *format, ...);
void *PyEval_SaveThread(void);
void PyEval_RestoreThread(void *state);

struct pass {
    unsigned long long context, kernel, ns;
    int launches;
    int company; // how many passes must be under way, from its first launch to its last
};

static atomic_int begun, launched;

static void launch(const struct pass *pass) {
    unsigned long long ns = pass->ns;
    cuLaunchKernel((CUfunction)pass->kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&ns}, NULL);
}

void node(const struct pass *pass) __asm__("_ZN5torch8autograd9generated14AddmmBackward05applyEv");
void *engine(void *argument) __asm__("_ZN5torch8autograd6Engine11thread_mainEv");

__attribute__((noinline)) void node(const struct pass *pass) {
    for (int i = 0; i < pass->launches; i++)
        launch(pass);
}

static void meet(atomic_int *count, int company) {
    if (company > 1)
        for (int goal = (atomic_fetch_add(count, 1) / company + 1) * company; *count < goal;)
            usleep(1000);
}

void *engine(void *argument) {
    const struct pass *pass = argument;
    pthread_setname_np(pthread_self(), "pt_autograd_0");
    cuCtxSetCurrent((CUcontext)pass->context);
    meet(&begun, pass->company);
    node(pass);
    meet(&launched, pass->company);
    return NULL;
}

static void *run(void *arguments, int on_engine) {
    struct pass pass;
    if (!PyArg_ParseTuple(arguments, "KKKii", &pass.context, &pass.kernel, &pass.ns, &pass.launches,
                          &pass.company))
        return NULL;
    void *state = PyEval_SaveThread();
    pthread_t thread;
    if (!on_engine)
        launch(&pass);
    else if (pthread_create(&thread, NULL, engine, &pass) == 0)
        pthread_join(thread, NULL);
    PyEval_RestoreThread(state);
    return Py_BuildValue("i", pass.launches);
}

static void *forward(void *self, void *arguments, void *keywords) {
    (void)self;
    (void)keywords;
    return run(arguments, 0);
}

static void *run_backward(void *self, void *arguments, void *keywords) {
    (void)self;
    (void)keywords;
    return run(arguments, 1);
}

struct {
    const char *name;
    void *(*function)(void *, void *, void *);
    int flags;
    const char *doc;
} methods[] = {{"forward", forward, 3, NULL}, {"run_backward", run_backward, 3, NULL}};
