/* fnc doctor, and every command's refusal of an unusable GPU, on mock machines. */
#include "codegen/nvrtc_api.h"
#include "runtime/device/cudnn_api.h"
#include "runtime/device/cusparse_api.h"
#include "runtime/device/nccl_api.h"
#include "tests/runtime/cli/program.h"

#define HERE FNC_SOURCE_DIR "/tests/runtime/cli/"
#define CHECKPOINT "'" HERE "stored/tiny-1.safetensors'"
#define IDLE(Result, name, ...) "__attribute__((weak)) long " #name "() { return 0; }\n"

static int build_mocks(void **state) {
    if (make_scratch(state)) return 1;
    Scratch *s = *state;
    write_run(s);
    write_text(s, "idle.c",
               FNC_CUDA_FUNCTIONS(IDLE) FNC_NVRTC_FUNCTIONS(IDLE) FNC_CUDNN_FUNCTIONS(IDLE)
                   FNC_CUSPARSE_FUNCTIONS(IDLE) FNC_NCCL_FUNCTIONS(IDLE));
    shell(s, 0,
          "build() { cc -shared -fPIC -D_GNU_SOURCE -I'" FNC_SOURCE_DIR "' \"$@\"; }\n"
          "build '" HERE "mock_machine.c' -o machine.so -ldl\n"
          "build '" HERE "mock_nvidia.c' idle.c -o whole.so\n"
          "build '" HERE "mock_nvidia.c' -o old.so");
    return 0;
}

/* Runs fnc on a machine with a GPU and every library, after the shell has made `changes` to it. */
static Printed on_machine(Scratch *s, int status, const char *changes, const char *arguments) {
    return shell(
        s, status,
        fnc_format(&s->arena,
                   "rm -rf mock; mkdir -p mock/pci/0000:3b:00.0; cd mock\n"
                   "echo 0x10de >pci/0000:3b:00.0/vendor\n"
                   "echo 0x030200 >pci/0000:3b:00.0/class\n"
                   "for name in cuda.so.1 nvrtc.so.13 cudnn.so.9 cusparse.so.12 nccl.so.2\n"
                   "do cp ../whole.so lib$name; done\n"
                   "unset CUDA_VISIBLE_DEVICES; %s\n"
                   "cd ..; export XDG_CACHE_HOME=mock/cache\n"
                   "export ASAN_OPTIONS=verify_asan_link_order=0\n"
                   "LD_PRELOAD=./machine.so exec '" FNC_PROGRAM "' %s",
                   changes, arguments));
}

static void a_whole_machine_is_described(void **state) {
    Scratch *s = *state;
    static const char *const expected[][2] = {{"gpus/1/name", "\"Mock 1\""},
                                              {"gpus/0/memory_bytes", "85899345920"},
                                              {"driver/version", "\"CUDA 13.1\""},
                                              {"nvrtc/version", "\"13.0\""},
                                              {"cudnn/version", "\"9.12.3\""},
                                              {"cudnn/path", "\"mock/libcudnn.so.9\""},
                                              {"cusparse/version", "\"12.11.10\""},
                                              {"nccl/version", "\"2.27.5\""},
                                              {"cc/found", "true"},
                                              {"target", "\"sm_90a\""},
                                              {"install", "[]"},
                                              {"ready", "true"}};
    const char *out = on_machine(s, 0, "", "doctor --json").out;
    for (int i = 0; i < FNC_COUNT(expected); i++)
        assert_string_equal(json_at(s, out, expected[i][0]), expected[i][1]);
}

static void the_path_and_its_needs_are_told(void **state) {
    static const char *const cases[][2] = {
        {"", "GPU 0       Mock 0, sm_90a, 80 GiB\n"},
        {"export MOCK_SM=86", "sm_86: GPU 0 is not a Hopper"},
        {"rm libnccl*", "Install     NCCL 2, only for training on several GPUs\nReady       yes"},
        {"export CC=absent", "C compiler  no: "},
        {"rm -r lib* pci", "cpu: this machine has no NVIDIA GPU\nReady       yes"},
        {"rm -r pci; export MOCK_INIT=100", "cpu: this machine has no"},
        {"rm -r pci; export MOCK_INIT=34", "cpu: this machine has no"},
        {"rm lib*; echo 0x040300 >pci/0000:3b:00.0/class", "cpu: this machine has no"},
        {"rm lib*; echo 0x1a03 >pci/0000:3b:00.0/vendor", "cpu: this machine has no"},
        {"export CUDA_VISIBLE_DEVICES= MOCK_SM=70", "cpu: CUDA_VISIBLE_DEVICES hides"},
        {"export CUDA_VISIBLE_DEVICES=-1 MOCK_INIT=100", "cpu: CUDA_VISIBLE_DEVICES hides"}};
    for (int i = 0; i < FNC_COUNT(cases); i++)
        assert_says(on_machine(*state, 0, cases[i][0], "doctor").out, cases[i][1]);
}

static void each_fault_is_named(void **state) {
    Scratch *s = *state;
    /* The change, the error, and what to install. */
    static const char *const cases[][3] = {
        {"rm libcuda.so.1", "PCI 0000:3b:00.0, but its driver's libcuda.so.1 is not",
         "driver, 545"},
        {"echo >libcuda.so.1", "cannot load the NVIDIA driver", "driver, 545"},
        {"cp ../old.so libcuda.so.1", "the NVIDIA driver lacks cu", "driver, 545"},
        {"export MOCK_INIT=100", "its driver offers none", "[]"},
        {"export MOCK_INIT=34", "the toolkit's stub", "[]"},
        {"export MOCK_INIT=803", "unsupported driver combination", "[]"},
        {"export MOCK_SM=75", "the Mock 0 is sm_75, and fnc needs sm_80", "[]"},
        {"export MOCK_CONTEXT=46", "error 46 in cuDevicePrimaryCtxRetain", "[]"},
        {"export MOCK_LOAD=200", "error 200 in cuModuleLoad", "[]"},
        {"export MOCK_CUDA=12040", "CUDA 12.4 cannot load the kernels of NVRTC 13.0", "[]"},
        {"rm libnvrtc*", "cannot load NVRTC", "the CUDA toolkit"},
        {"rm libcudnn*", "cuDNN: mock/libcudnn.so.9: cannot open", "cuDNN 9"},
        {"cp ../old.so libcudnn.so.9", "libcudnn.so.9 is too old", "cuDNN 9"},
        {"rm -r lib* pci; export CC=absent", "cannot run the C compiler 'absent'", "gcc"},
        {"rm -r lib* pci; export CC='cc -std=unknown'", "-std=unknown", "GCC 16"},
        {"rm -r lib* pci; export CC='cc -nostdinc'", "math.h", "[]"}};
    for (int i = 0; i < FNC_COUNT(cases); i++) {
        const char *out = on_machine(s, 1, cases[i][0], "doctor --json").out;
        assert_string_equal(json_at(s, out, "ready"), "false");
        assert_says(json_at(s, out, "error"), cases[i][1]);
        assert_says(json_at(s, out, "install"), cases[i][2]);
    }
}

static void no_command_falls_back_to_the_cpu(void **state) {
    static const char *const commands[] = {"compile '" TINY "'",
                                           "run '" TINY "' .",
                                           "run '" TINY "' . --gpus 2 --slots 2",
                                           "check '" TINY "'",
                                           "bench '" TINY "' --deck fake.fds",
                                           "predict " CHECKPOINT " fake.fds",
                                           "eval " CHECKPOINT " ."};
    for (int i = 0; i < FNC_COUNT(commands); i++) {
        const char *err = on_machine(*state, 1, "rm libcuda.so.1", commands[i]).err;
        assert_says(err, "libcuda.so.1 is not found");
        assert_says(err, "to use the CPU");
    }
    on_machine(*state, 0, "rm libcuda.so.1", "compile '" TINY "' --target cpu --emit ir");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_whole_machine_is_described),
                                       cmocka_unit_test(the_path_and_its_needs_are_told),
                                       cmocka_unit_test(each_fault_is_named),
                                       cmocka_unit_test(no_command_falls_back_to_the_cpu)};
    return cmocka_run_group_tests(tests, build_mocks, remove_scratch);
}
