#include "collector/stacks/symbols/elf_index.h"
#include "collector/stacks/symbols/modules.h"
#include "support.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static struct code_address inside(uintptr_t function) {
    struct code_address address = {.pc = function + 3};
    modules_locate(&address, 1);
    return address;
}

TEST(a_static_function_and_a_library_function_are_named) {
    modules_init();
    const struct code_address addresses[] = {inside((uintptr_t)inside),
                                             inside((uintptr_t)_cmocka_run_group_tests)};
    const char *expected[] = {"inside", "_cmocka_run_group_tests"};
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        struct elf_index *index = elf_index_new(addresses[i].module, addresses[i].fingerprint);
        char name[64];
        assert_true(elf_index_symbol(index, addresses[i].offset, name, sizeof name));
        assert_string_equal(name, expected[i]);
        assert_int_equal(elf_index_function_start(index, addresses[i].offset), addresses[i].offset - 3);
        assert_false(elf_index_symbol(index, UINT32_MAX, name, sizeof name));
        elf_index_free(index);
    }
}

TEST(a_file_replaced_since_it_was_loaded_names_nothing) {
    assert_null(elf_index_new(inside((uintptr_t)inside).module, "0123456789abcdef"));
}

TEST(damaged_headers_are_survived) {
    struct code_address address = inside((uintptr_t)_cmocka_run_group_tests);
    struct bytes original = read_file(address.module);
    char *data = original.data;
    size_t size = original.size;
    int copy = memfd_create("elf", 0);
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    uint32_t sections = (uint32_t)((Elf64_Ehdr *)data)->e_shoff;
    size_t verdicts[2] = {0};
    random_seed(1);
    for (int round = 0; round < 2000; round++) {
        assert_int_equal(pwrite(copy, data, size, 0), size);
        for (int i = 0; i < 20; i++) {
            uint32_t at = i % 4 ? sections + random_below((uint32_t)size - sections) : random_below(600);
            assert_int_equal(pwrite(copy, &(uint8_t){(uint8_t)random_below(256)}, 1, at), 1);
        }
        if (round % 10 == 0)
            assert_int_equal(ftruncate(copy, random_below((uint32_t)size)), 0);
        struct elf_index *index = elf_index_new(path, address.fingerprint);
        char name[16];
        verdicts[index && elf_index_function_start(index, address.offset) &&
                 elf_index_symbol(index, address.offset, name, sizeof name)]++;
        elf_index_free(index);
    }
    assert_true(verdicts[false] > 0 && verdicts[true] > 0);
    close(copy);
    free(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_static_function_and_a_library_function_are_named),
        cmocka_unit_test(a_file_replaced_since_it_was_loaded_names_nothing),
        cmocka_unit_test(damaged_headers_are_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
