// Launches through templates, lambdas and a thread, as code with Thrust does.
#include "driver.h"

#include <algorithm>
#include <thread>
#include <vector>

namespace thrust::detail {
template <typename Work> inline void dispatch(Work work) {
    work();
}
} // namespace thrust::detail

namespace thrust {
template <typename Work> inline void transform(Work work) {
    detail::dispatch(work);
}

inline void fill() {
    transform([] { gpu_spin(1); });
}
} // namespace thrust

namespace app {
template <typename Number> struct Grid {
    void relax() {
        std::vector<int> sizes{2};
        std::for_each(sizes.begin(), sizes.end(), [](int size) { // each
            gpu_spin(size);                                      // in a lambda
        });
        thrust::fill(); // filled
        gpu_wait();
    }
};
} // namespace app

int main() {
    std::thread([] {
        gpu_attach();
        app::Grid<float>().relax(); // on a thread
        gpu_wait();
    }).join();
}
