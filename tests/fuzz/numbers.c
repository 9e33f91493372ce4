// Mutations for JSON. Most changes to its bytes only break the syntax, so half of these change one number.
#include "support.h"

#include <ctype.h>
#include <inttypes.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

static int64_t other_number(int64_t old, unsigned *seed) {
    int64_t small = rand_r(seed) % 8;
    switch (rand_r(seed) % 6) {
    case 0:
        return small;
    case 1:
        return old > small ? old - small : old + small;
    case 2:
        return INT64_MAX >> rand_r(seed) % 64;
    case 3:
        return (INT64_MAX >> small) - rand_r(seed) % 2 * (int64_t)rand_r(seed);
    case 4:
        return -(INT64_MAX >> small * small);
    default:
        return old < INT64_MAX >> small ? old << small : old >> small;
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    size_t start = size && rand_r(&seed) % 2 ? (size_t)rand_r(&seed) % size + 1 : size;
    while (start < size && !(isdigit(data[start]) && strchr("[,:", data[start - 1])))
        start++;
    size_t end = start;
    uint64_t old = 0;
    for (; end < size && isdigit(data[end]); end++)
        old = old * 10 + (uint64_t)(data[end] - '0');
    char text[24];
    size_t length =
        (size_t)snprintf(text, sizeof text, "%" PRId64, other_number((int64_t)(old & INT64_MAX), &seed));
    if (start == size || size - (end - start) + length > max_size)
        return LLVMFuzzerMutate(data, size, max_size);
    memmove(data + start + length, data + end, size - end);
    memcpy(data + start, text, length);
    return size - (end - start) + length;
}
