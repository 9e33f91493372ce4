// Has no MPI of its own. Opens each library with RTLD_LOCAL, and calls a function of it.
// usage: mpi_host [LIBRARY FUNCTION]...
#include <dlfcn.h>
#include <stdio.h>

__attribute__((weak)) int MPI_Barrier(int handle);

int main(int argc, char **argv) {
    printf("the program %s MPI_Barrier\n", MPI_Barrier ? "has" : "lacks");
    for (int i = 1; i + 1 < argc; i += 2) {
        void *library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        void (*function)(void) = library ? dlsym(library, argv[i + 1]) : NULL;
        if (!function) {
            puts(dlerror());
            return 1;
        }
        function();
    }
    return 0;
}
