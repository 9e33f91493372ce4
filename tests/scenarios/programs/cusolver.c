// A library with the name of one of NVIDIA's, which loads the code that it is given.
#include <cuda.h>
#include <stddef.h>

int load_code(CUlibrary *library, const void *image);

int load_code(CUlibrary *library, const void *image) {
    return (int)cuLibraryLoadData(library, image, NULL, NULL, 0, NULL, NULL, 0);
}
