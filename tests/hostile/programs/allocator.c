// Preloaded, it fails cuflame's requests for memory and threads, and nobody else's. Those that libc or
// libunwind make for it count too. A request is known by its path: the offsets of its innermost callers.
// FAIL_HOW says whether the one in FAIL_PATH fails "once" or "always", or all fail "from-then-on". The file
// FAIL_LOG gets the path of each that fails, or with "never" of each that is made.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's own names for these
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

enum { PATH_FRAMES = 4 };

struct walk {
    uintptr_t pc, offset;
    const char *library;
    int frames, length;
    char path[PATH_FRAMES * 20 + 2];
};

static int find_library(struct dl_phdr_info *library, size_t size, void *argument) {
    (void)size;
    struct walk *walk = argument;
    walk->offset = walk->pc - library->dlpi_addr;
    for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && walk->offset - part->p_vaddr < part->p_memsz)
            walk->library = basename(library->dlpi_name);
    return *walk->library != '\0';
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *argument) {
    static const char *const middlemen[] = {"libhostile_allocator", "libc.so", "libunwind",
                                            "libcuflame-unwind"};
    struct walk *walk = argument;
    walk->pc = _Unwind_GetIP(frame) - 1;
    walk->library = "";
    dl_iterate_phdr(find_library, walk);
    for (size_t i = 0; i < sizeof middlemen / sizeof *middlemen; i++)
        if (strncmp(walk->library, middlemen[i], strlen(middlemen[i])) == 0)
            return _URC_NO_REASON;
    if (strcmp(walk->library, "libcuflame.so") != 0)
        return _URC_END_OF_STACK;
    walk->length += sprintf(walk->path + walk->length, "%s%#lx", walk->frames ? " " : "", (long)walk->offset);
    return ++walk->frames < PATH_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static bool is_set_to(const char *name, const char *value) {
    const char *text = getenv(name);
    return text && strcmp(text, value) == 0;
}

static void log_path(struct walk *walk) {
    const char *name = getenv("FAIL_LOG");
    int log = name ? open(name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
    walk->path[walk->length++] = '\n';
    if (log < 0 || write(log, walk->path, (size_t)walk->length) != walk->length || close(log) < 0)
        abort();
}

static bool fails(void) {
    static atomic_bool has_failed;
    struct walk walk = {0};
    _Unwind_Backtrace(add_frame, &walk);
    if (!walk.frames)
        return false;
    bool fail = is_set_to("FAIL_PATH", walk.path)
                    ? !atomic_exchange(&has_failed, true) || !is_set_to("FAIL_HOW", "once")
                    : has_failed && is_set_to("FAIL_HOW", "from-then-on");
    if (fail || is_set_to("FAIL_HOW", "never"))
        log_path(&walk);
    if (fail)
        errno = ENOMEM;
    return fail;
}

void *malloc(size_t size) {
    return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size) {
    return fails() ? NULL : __libc_realloc(old, size);
}

void *mmap(void *address, size_t size, int access, int flags, int descriptor, off_t offset) {
    return fails() ? MAP_FAILED : (void *)syscall(SYS_mmap, address, size, access, flags, descriptor, offset);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument) {
    __typeof__(pthread_create) *create = dlsym(RTLD_NEXT, "pthread_create");
    return fails() ? EAGAIN : create(thread, attributes, run, argument);
}
