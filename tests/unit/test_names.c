// What the default view makes of names and stacks as real programs have them.
#include "collector/stacks/symbols/demangle.h"
#include "stackmerge/rules/frame_role.h"
#include "support.h"

#define TORCH "/venv/lib/python3.12/site-packages/torch/"

static struct frame python(const char *file, const char *name) {
    return (struct frame){name, file, 7, .kind = FRAME_PYTHON};
}

static struct frame native(const char *file, const char *name) {
    return (struct frame){name, file, .kind = FRAME_NATIVE};
}

static struct frame kernel(const char *name) {
    return (struct frame){name, "", .kind = FRAME_KERNEL};
}

static const struct frame launch = {"cuLaunchKernel", "", .kind = FRAME_CALL};

static void assert_shown(const struct frame *frames, size_t count, const char *expected) {
    struct profile *profile = profile_new(NULL);
    struct sample sample = {.values = {1}};
    for (size_t i = 0; i < count; i++)
        sample.stack = profile_push_frame(profile, sample.stack, frames[i]);
    assert_int_equal(profile_add_sample(profile, &sample), 0);
    char *text = folded_text(profile, METRIC_GPU_TIME, VIEW_DEFAULT);
    *strrchr(text, ' ') = '\0';
    assert_text(text, expected);
    profile_free(profile);
}

TEST(what_inductor_generates_is_not_the_users_in_any_folder) {
    struct frame generated =
        python("/scratch/cache/7b/c7bjdl7bxq2mabcdefghijklmnopqrstuvwxyz234567abcdefgh.py", "call");
    struct frame own = python("/scratch/cache/compile.py", "call");
    assert_int_not_equal(frame_role(&generated, generated.name), ROLE_USER);
    assert_int_equal(frame_role(&own, own.name), ROLE_USER);
}

TEST(kernel_names_lose_their_arguments) {
    const char *cases[][2] = {
        {"gemm_128x256", "[GPU] gemm_128x256"},
        {"void ns::f<int, (2>1)>(float*, g<h>)", "[GPU] ns::f"},
        {"(anonymous namespace)::scan(int)", "[GPU] scan"},
        {"std::enable_if<true, void>::type a::b<c>(d)", "[GPU] a::b"},
        {"void at::native::vectorized_elementwise_kernel<4, at::native::FillFunctor<float> >(int)",
         "[GPU] vectorized_elementwise_kernel<FillFunctor>"},
        {"void cub::CUB_300001_SM_900::DeviceScanKernel<int>(int)", "[GPU] cub::DeviceScanKernel"},
        {"void __main__::job::_3clocals_3e::scale[abi:v1][abi:cw5](Array<float>)", "[GPU] job::scale"},
        {"broken<name", "[GPU] broken<name"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct frame frame = kernel(cases[i][0]);
        assert_shown(&frame, 1, cases[i][1]);
    }
}

TEST(pytorch_forward_shows_the_model_and_the_operator) {
    const struct frame frames[] = {native("/usr/bin/python3.12", "_PyEval_EvalFrameDefault"),
                                   python("/job/train.py", "step"),
                                   python(TORCH "nn/modules/module.py", "_call_impl"),
                                   python(TORCH "nn/modules/linear.py", "forward"),
                                   native(TORCH "lib/libtorch_cpu.so", "at::_ops::add__Tensor::call"),
                                   native(TORCH "lib/libtorch_cpu.so", "c10::impl::box"),
                                   native(TORCH "lib/libtorch_cpu.so", "at::_ops::addmm::call"),
                                   native("/cuda/libcublasLt.so.13", "cublasLtMatmul"),
                                   native("/cuda/libcublasLt.so.13", "libcublasLt.so.13+0x1230"),
                                   launch,
                                   kernel("nvjet")};
    assert_shown(frames, COUNT_OF(frames),
                 "train.py:step:7;linear.py:forward:7;at::add_;cublasLtMatmul;cuLaunchKernel;[GPU] nvjet");
}

TEST(pytorch_backward_shows_the_node) {
    const struct frame frames[] = {
        native("/lib/libc.so.6", "start_thread"),
        native(TORCH "lib/libtorch_cpu.so", "torch::autograd::Engine::thread_main"),
        native(TORCH "lib/libtorch_cpu.so", "torch::autograd::generated::MmBackward0::apply"), launch,
        kernel("nvjet")};
    assert_shown(frames, COUNT_OF(frames), "autograd backward;MmBackward0;cuLaunchKernel;[GPU] nvjet");
}

TEST(the_stubs_of_nvcc_are_hidden) {
    const struct frame frames[] = {native("/job/a.out", "main"),
                                   native("/job/a.out", "relax<float>"),
                                   native("/job/a.out", "__device_stub__Z5relax"),
                                   native("/job/a.out", "cudaLaunchKernel"),
                                   launch,
                                   kernel("void relax<float>(int)")};
    assert_shown(frames, COUNT_OF(frames), "main;cuLaunchKernel;[GPU] relax");
}

TEST(a_fortran_procedure_is_named_with_its_module) {
    char *plain = demangle("__heat_solver_MOD_swap_halos", false);
    assert_string_equal(plain, "heat_solver::swap_halos");
    free(plain);
    assert_null(demangle("__libc_start_main", false));
    assert_null(demangle("__MOD_", false));
}

TEST(names_over_a_thousand_characters_are_demangled) {
    char mangled[2048] = "_Z1fI";
    char *end = mangled + strlen(mangled);
    for (int i = 0; i < 300; i++)
        end += sprintf(end, "4T%03d", i);
    stpcpy(end, "Evv");
    char *plain = demangle(mangled, true);
    assert_non_null(plain);
    assert_non_null(strstr(plain, "T298, T299>()"));
    free(plain);
    assert_null(demangle("plain_c", true));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_inductor_generates_is_not_the_users_in_any_folder),
        cmocka_unit_test(kernel_names_lose_their_arguments),
        cmocka_unit_test(pytorch_forward_shows_the_model_and_the_operator),
        cmocka_unit_test(pytorch_backward_shows_the_node),
        cmocka_unit_test(the_stubs_of_nvcc_are_hidden),
        cmocka_unit_test(a_fortran_procedure_is_named_with_its_module),
        cmocka_unit_test(names_over_a_thousand_characters_are_demangled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
