#include "collector/adapters/torch/record_function.h"

#include "collector/adapters/torch/observer_entry.h"
#include "collector/host/loaded_objects.h"

#include <stdlib.h>

// at::RecordScope
enum { SCOPE_BACKWARD = 1, SCOPE_USER = 7, RECORD_SCOPES = 10 };

// at::RecordFunctionCallback
struct callback {
    void *start, *end;
    double probability;
    bool scopes[RECORD_SCOPES];
    bool needs_inputs, needs_outputs, needs_ids;
};

static struct {
    uint64_t (*current_thread)(void);
    const char *(*name)(const struct record_function *);
    bool (*is_async)(const struct record_function *);
    uint64_t (*add_callback)(struct callback);
    size_t sequence_word, thread_word;
} torch;

// Their places differ between builds. In a new one only two words are -1: the sequence number, and a handle
// that lies three words after the thread.
static bool find_fields(void) {
    enum { MOST_WORDS = 512, THREAD_BEFORE_HANDLE = 3 };
    void (*construct)(void *, uint8_t) =
        objects_find_definition("_ZN2at14RecordFunctionC1ENS_11RecordScopeE");
    void (*destroy)(void *) = objects_find_definition("_ZN2at14RecordFunctionD1Ev");
    int64_t *words = construct && destroy ? calloc(MOST_WORDS, sizeof *words) : NULL;
    if (!words)
        return false;
    construct(words, SCOPE_BACKWARD);
    int found = 0;
    for (size_t i = THREAD_BEFORE_HANDLE; i < MOST_WORDS; i++) {
        if (words[i] != -1)
            continue;
        torch.sequence_word = found++ ? torch.sequence_word : i;
        torch.thread_word = i - THREAD_BEFORE_HANDLE;
    }
    bool fits = found == 2 && torch.thread_word > torch.sequence_word && !words[torch.thread_word];
    destroy(words);
    free(words);
    return fits;
}

bool record_function_init(void) {
    torch.current_thread = objects_find_definition("_ZN2at14RecordFunction15currentThreadIdEv");
    torch.name = objects_find_definition("_ZNK2at14RecordFunction4nameEv");
    torch.is_async = objects_find_definition("_ZNK2at14RecordFunction7isAsyncEv");
    torch.add_callback = objects_find_definition("_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
    return torch.current_thread && torch.name && torch.is_async && torch.add_callback && find_fields();
}

bool record_function_observe(struct observer observer) {
    struct callback callback = {observer_entry(observer.start), (void *)observer.end, .probability = 1};
    callback.scopes[SCOPE_BACKWARD] = callback.scopes[SCOPE_USER] = true;
    return callback.start && torch.add_callback(callback);
}

static void destroy_context(__attribute__((unused)) void *context) {}

struct observer_context *observer_context_new(void) {
    // The destructor, and the one that also frees.
    static const void *const functions[] = {(const void *)destroy_context, (const void *)free};
    struct observer_context *context = malloc(sizeof *context);
    if (context)
        *context = (struct observer_context){functions, 0};
    return context;
}

uint64_t record_function_current_thread(void) {
    return torch.current_thread();
}

const char *record_function_name(const struct record_function *record) {
    return torch.name(record);
}

bool record_function_is_async(const struct record_function *record) {
    return torch.is_async(record);
}

int64_t record_function_sequence(const struct record_function *record) {
    return ((const int64_t *)record)[torch.sequence_word];
}

uint64_t record_function_forward_thread(const struct record_function *record) {
    return ((const uint64_t *)record)[torch.thread_word];
}
