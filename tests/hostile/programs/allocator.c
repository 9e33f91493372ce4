// Preloaded, it fails cuflame's requests for memory and threads, and nobody else's. Those that libc or
// libunwind make for it count too. They are numbered from 1: FAIL_FIRST to FAIL_LAST fail, and each that does
// adds a line with its caller's offset to the file FAIL_LOG.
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

struct caller {
    uintptr_t pc, offset;
    const char *library;
};

static int find_library(struct dl_phdr_info *library, size_t size, void *argument) {
    (void)size;
    struct caller *caller = argument;
    caller->offset = caller->pc - library->dlpi_addr;
    for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && caller->offset - part->p_vaddr < part->p_memsz)
            caller->library = basename(library->dlpi_name);
    return *caller->library != '\0';
}

static _Unwind_Reason_Code find_caller(struct _Unwind_Context *frame, void *argument) {
    static const char *const middlemen[] = {"libhostile_allocator", "libc.so", "libunwind",
                                            "libcuflame-unwind"};
    struct caller *caller = argument;
    *caller = (struct caller){.pc = _Unwind_GetIP(frame), .library = ""};
    dl_iterate_phdr(find_library, caller);
    for (size_t i = 0; i < sizeof middlemen / sizeof *middlemen; i++)
        if (strncmp(caller->library, middlemen[i], strlen(middlemen[i])) == 0)
            return _URC_NO_REASON;
    return _URC_END_OF_STACK;
}

static long setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

static bool fails(void) {
    static atomic_long count;
    struct caller caller = {.library = ""};
    _Unwind_Backtrace(find_caller, &caller);
    if (strcmp(caller.library, "libcuflame.so") != 0)
        return false;
    long number = ++count;
    const char *path = getenv("FAIL_LOG");
    if (!path || number < setting("FAIL_FIRST") || number > setting("FAIL_LAST"))
        return false;
    char line[32];
    int length = snprintf(line, sizeof line, "%#lx\n", (unsigned long)caller.offset - 1);
    int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (log < 0 || write(log, line, (size_t)length) != length || close(log) < 0)
        abort();
    errno = ENOMEM;
    return true;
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
