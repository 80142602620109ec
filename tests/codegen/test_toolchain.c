/* The compilers and the kernel cache. Each test starts with an empty cache of its own. */
#include "codegen/cache.h"
#include "codegen/toolchain.h"
#include "ir/base/file.h"
#include "tests/support/devices.h"
#include "tests/support/scratch.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const FncTarget cpu = {FNC_CPU, 0}, ampere = {FNC_CUDA, 80}, hopper = {FNC_CUDA, 90};

static char *first_cc; /* tests change $CC */

static const char *cache_home(Scratch *s) { return in_scratch(s, "a cache"); }

static int set_up(void **state) {
    return make_scratch(state) || setenv("CC", first_cc, 1) ||
           setenv("XDG_CACHE_HOME", cache_home(*state), 1);
}

static FncUnit build(Scratch *s, FncTarget target, const char *source) {
    FncUnit unit = {.source = source};
    FncError err;
    if (!fnc_build_units(&s->arena, target, &unit, 1, &err)) fail_msg("%s", err.text);
    return unit;
}

static void assert_refused(Scratch *s, FncTarget target, const char *source, const char *words) {
    FncError err;
    assert_false(fnc_build_units(&s->arena, target, &(FncUnit){.source = source}, 1, &err));
    assert_error_says(&err, words);
}

static const char *returning(Scratch *s, int value) {
    return fnc_format(
        &s->arena, "#include \"ir/tile.h\"\nint kernel(void) { return FNC_SIDE + %d; }\n", value);
}

static void assert_returns(const FncUnit *unit, int value) {
    void *library = dlopen(unit->path, RTLD_NOW);
    assert_non_null(library);
    int (*kernel)(void) = (int (*)(void))dlsym(library, "kernel");
    assert_int_equal(kernel(), 17 + value);
    dlclose(library);
}

static void units_build_once(void **state) {
    Scratch *s = *state;
    FncError err;
    FncUnit units[6];
    for (int i = 0; i < FNC_COUNT(units); i++) units[i].source = returning(s, i % 3);
    for (int round = 0; round < 2; round++) {
        if (!fnc_build_units(&s->arena, cpu, units, FNC_COUNT(units), &err))
            fail_msg("%s", err.text);
        for (int i = 0; i < FNC_COUNT(units); i++) {
            assert_int_equal(units[i].compiled, round == 0 && i < 3);
            assert_string_equal(units[i].path, units[i % 3].path);
            assert_returns(&units[i], i % 3);
        }
    }
    assert_non_null(fnc_after(units[0].path, fnc_format(&s->arena, "%s/fnc/", cache_home(s))));
    const char *source =
        fnc_format(&s->arena, "%.*s.c", (int)strlen(units[0].path) - 3, units[0].path);
    assert_string_equal(fnc_read_file(&s->arena, source, 1000, NULL, &err), units[0].source);
}

static void damaged_entries_are_rebuilt(void **state) {
    Scratch *s = *state;
    FncError err;
    FncUnit unit = build(s, cpu, returning(s, 1));
    size_t size = 0;
    char *bytes = fnc_read_file(&s->arena, unit.path, 1 << 20, &size, &err);
    bytes[size / 2] ^= 1;
    assert_true(fnc_write_file(unit.path, bytes, size, &err));
    assert_true(build(s, cpu, unit.source).compiled);

    const char *files[] = {unit.path, fnc_format(&s->arena, "%s.receipt", unit.path)};
    for (int i = 0; i < FNC_COUNT(files); i++) {
        assert_int_equal(truncate(files[i], 10), 0);
        assert_true(build(s, cpu, unit.source).compiled);
        assert_int_equal(unlink(files[i]), 0);
        assert_true(build(s, cpu, unit.source).compiled);
    }
    assert_false(build(s, cpu, unit.source).compiled);
    assert_returns(&unit, 1);
}

/* All start at once, on a cache that is not there yet. Each builds and runs the same kernel. */
static void eight_processes_share_a_cache(void **state) {
    Scratch *s = *state;
    pid_t children[8];
    for (int i = 0; i < FNC_COUNT(children); i++) {
        if ((children[i] = fork())) continue;
        FncUnit unit = {.source = returning(s, 1)};
        FncError err;
        if (!fnc_build_units(&s->arena, cpu, &unit, 1, &err))
            _exit(fprintf(stderr, "%s\n", err.text) != 0);
        int (*kernel)(void) = (int (*)(void))dlsym(dlopen(unit.path, RTLD_NOW), "kernel");
        _exit(!kernel || kernel() != 18);
    }
    for (int i = 0; i < FNC_COUNT(children); i++) {
        int status = -1;
        waitpid(children[i], &status, 0);
        assert_int_equal(status, 0);
    }
    assert_false(build(s, cpu, returning(s, 1)).compiled);
}

static void the_key_covers_the_compiler(void **state) {
    Scratch *s = *state;
    FncCompiler older = {.version = "1"}, newer = {.version = "2"};
    assert_string_not_equal(fnc_cache_key(&s->arena, &older, ""),
                            fnc_cache_key(&s->arena, &newer, ""));
    build(s, cpu, returning(s, 1));
    setenv("CC", fnc_format(&s->arena, "%s -g", first_cc), 1);
    assert_true(build(s, cpu, returning(s, 1)).compiled);
}

static void failures_say_what_to_do(void **state) {
    Scratch *s = *state;
    assert_refused(s, cpu, "int kernel(void) { return unheard_of; }", "unheard_of");
    assert_refused(s, cpu, "int kernel(void) { return unheard_of(); }", cache_home(s));
    setenv("XDG_CACHE_HOME", "/dev/null", 1);
    assert_refused(s, cpu, "", "set XDG_CACHE_HOME");
    setenv("CC", "no-such-compiler", 1);
    assert_refused(s, cpu, "", "cannot run the C compiler 'no-such-compiler'");
}

static void skip_without_nvrtc(Scratch *s) {
    FncCompiler compiler;
    FncError err;
    if (!fnc_open_nvrtc(&s->arena, hopper.sm, &compiler, &err)) skip();
}

static const char *cuda_kernel(Scratch *s, const char *body) {
    return fnc_format(&s->arena,
                      "#include \"ir/tile.h\"\n"
                      "extern \"C\" __global__ void kernel(float *x, int n) {\n%s\n}\n",
                      body);
}

static void cuda_builds_for_each_architecture(void **state) {
    Scratch *s = *state;
    skip_without_nvrtc(s);
    const char *source = cuda_kernel(s, "x[fnc_rim_row(n, n, threadIdx.x)] = expf(x[0]);");
    FncUnit old = build(s, ampere, source), new = build(s, hopper, source);
    assert_true(old.compiled && new.compiled && !new.spill_bytes);
    assert_false(build(s, hopper, source).compiled);
    FncError err;
    assert_memory_equal(fnc_read_file(&s->arena, new.path, 1 << 20, NULL, &err), "\177ELF", 4);
    assert_refused(s, hopper, cuda_kernel(s, "x[0] = unheard_of;"), "unheard_of");
    assert_refused(s, (FncTarget){FNC_CUDA, 7}, source, "architecture");
}

static void local_memory_is_reported_from_the_cache_too(void **state) {
    Scratch *s = *state;
    skip_without_nvrtc(s);
    const char *source = cuda_kernel(s, "float kept[100];\n"
                                        "for (int i = 0; i < n; i++) kept[i] = x[i];\n"
                                        "x[0] = kept[threadIdx.x];");
    assert_int_equal(build(s, ampere, source).spill_bytes, 400);
    assert_int_equal(build(s, ampere, source).spill_bytes, 400);
}

/* Two products into one accumulator, with `between` between them. */
static const char *two_wgmma(Scratch *s, const char *between) {
    static const char product[] =
        "asm volatile(\"wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 \"\n"
        "    \"{%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;\"\n"
        "    : \"+f\"(a), \"+f\"(b), \"+f\"(c), \"+f\"(d) : \"l\"((long long)n));\n";
    return cuda_kernel(s, fnc_format(&s->arena,
                                     "float a = 0, b = 0, c = 0, d = 0;\n"
                                     "asm volatile(\"wgmma.fence.sync.aligned;\");\n%s%s\n%s"
                                     "asm volatile(\"wgmma.commit_group.sync.aligned;\");\n"
                                     "asm volatile(\"wgmma.wait_group.sync.aligned 0;\"\n"
                                     "    : \"+f\"(a), \"+f\"(b), \"+f\"(c), \"+f\"(d));\n"
                                     "x[threadIdx.x] = a + b + c + d;",
                                     product, between, product));
}

static void serialised_wgmma_is_refused(void **state) {
    Scratch *s = *state;
    skip_without_nvrtc(s);
    build(s, hopper, two_wgmma(s, ""));
    assert_refused(s, hopper, two_wgmma(s, "a *= x[0];"), "serialized");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, remove_scratch)

int main(void) {
    const char *cc = getenv("CC");
    first_cc = strdup(cc && *cc ? cc : "cc");
    const struct CMUnitTest tests[] = {
        TEST(eight_processes_share_a_cache), /* first: OpenMP's threads do not survive a fork */
        TEST(units_build_once),
        TEST(damaged_entries_are_rebuilt),
        TEST(the_key_covers_the_compiler),
        TEST(failures_say_what_to_do),
        TEST(cuda_builds_for_each_architecture),
        TEST(local_memory_is_reported_from_the_cache_too),
        TEST(serialised_wgmma_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
