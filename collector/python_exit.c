#include "python_exit.h"

#include "loaded/method_rows.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/types.h>

typedef void *method(void *module, void *const *arguments, ssize_t count, void *names);

static void (*current_listener)(void);
static void *_Atomic original;
static int (*is_integer)(void *);

// With other arguments it raises an exception, and the program may go on.
static void *exit_at_once(void *module, void *const *arguments, ssize_t count, void *names) {
    if ((count == 1 || (count == 0 && names)) && is_integer(arguments[0]))
        current_listener();
    return ((method *)atomic_load(&original))(module, arguments, count, names);
}

static bool patch(const struct object *object, void *unused) {
    (void)unused;
    if (!object_holds(object, is_integer))
        return false;
    method_rows_replace(object, "_exit", METHOD_TAKES_VECTOR_AND_NAMES, exit_at_once, &original);
    return true;
}

void python_exit_watch(void (*listener)(void)) {
    if (is_integer)
        return;
    current_listener = listener;
    is_integer = dlsym(RTLD_DEFAULT, "PyIndex_Check");
    if (is_integer)
        objects_visit(patch, NULL);
    else
        dlerror(); // the program's next look must not find our error
}
