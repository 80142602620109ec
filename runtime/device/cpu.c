/* The CPU as a device: kernels are shared objects, and every call is done when it returns. */
#include "ir/base/file.h"
#include "runtime/device/backend.h"
#include "runtime/device/host_memory.h"

#include <dlfcn.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 256, HUGE_PAGE = 2 << 20 };

typedef struct {
    FncDevice base;
    char *scratch;
    size_t scratch_each; /* bytes a thread */
    double started;
} Cpu;

typedef struct {
    FncFunction base;
    void *library;
    FncCpuKernel *kernel;
} Kernel;

/* A denormal costs up to a hundred cycles, and decaying values are full of them. */
#if defined(__x86_64__)
enum { FLUSH_DENORMALS = 0x8040 }; /* both results and operands */
static uint64_t float_mode(void) { return __builtin_ia32_stmxcsr(); }
static void set_float_mode(uint64_t mode) { __builtin_ia32_ldmxcsr((unsigned)mode); }
#elif defined(__aarch64__)
enum { FLUSH_DENORMALS = 1 << 24 };
static uint64_t float_mode(void) {
    uint64_t mode = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}
static void set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#else
enum { FLUSH_DENORMALS = 0 };
static uint64_t float_mode(void) { return 0; }
static void set_float_mode(uint64_t) {}
#endif

static void do_nothing(FncDevice *) {}

static void *allocate(FncDevice *device, size_t bytes) {
    /* Linux grants more than it has and kills the process later, so refuse that here. */
    size_t available = device->info.memory - FNC_MIN(device->info.used, device->info.memory);
    bool huge = bytes >= 4 * (size_t)HUGE_PAGE;
    void *memory = NULL;
    if (bytes > available) {
        fnc_device_out_of_memory(device, bytes, available);
        return NULL;
    }
    if (posix_memalign(&memory, huge ? HUGE_PAGE : ALIGNMENT, bytes)) {
        device->info.refused = bytes;
        fnc_device_fail(device,
                        "out of memory on the CPU: the system refused %zu MiB more (fnc holds %zu "
                        "MiB); check ulimit -v and the job's limits",
                        bytes >> 20, device->info.used >> 20);
        return NULL;
    }
    if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static void release(FncDevice *, void *memory) { free(memory); }

static void fill(FncDevice *, void *to, int byte, size_t bytes) { memset(to, byte, bytes); }

static void copy(FncDevice *, void *to, const void *from, size_t bytes) {
    memmove(to, from, bytes);
}

static FncFunction *load(FncDevice *device, const char *path, int) {
    void *library = dlopen(path, RTLD_NOW);
    Kernel *kernel = FNC_NEW(&device->arena, Kernel, 1);
    *kernel = (Kernel){{.name = path}, library, library ? dlsym(library, "kernel") : NULL};
    if (!kernel->kernel) fnc_device_fail(device, "cannot load a kernel: %s", dlerror());
    return library ? &kernel->base : NULL;
}

static void unload(FncDevice *, FncFunction *function) { dlclose(((Kernel *)function)->library); }

static bool reserve_scratch(Cpu *cpu, size_t bytes) {
    if (cpu->scratch && bytes <= cpu->scratch_each) return true;
    fnc_device_free(&cpu->base, cpu->scratch);
    cpu->scratch_each = (size_t)fnc_round_up((int64_t)bytes, ALIGNMENT);
    cpu->base.info.scratch = cpu->scratch_each * (size_t)cpu->base.info.processors;
    cpu->scratch = fnc_device_alloc(&cpu->base, cpu->base.info.scratch);
    return cpu->scratch;
}

static void launch_blocks(FncDevice *device, const FncLaunch *launch) {
    Cpu *cpu = (Cpu *)device;
    if (!reserve_scratch(cpu, launch->shared_bytes)) return;
    FncCpuKernel *kernel = ((Kernel *)launch->function)->kernel;
    bool several = launch->blocks > 1;
    /* The team keeps its size even for few blocks: OpenMP would end the spare threads. */
#pragma omp parallel num_threads(device->info.processors) if (several)
    {
        uint64_t mode = float_mode();
        set_float_mode(mode | FLUSH_DENORMALS);
        char *scratch = cpu->scratch + (size_t)omp_get_thread_num() * cpu->scratch_each;
#pragma omp for schedule(dynamic) nowait
        for (int64_t block = 0; block < launch->blocks; block++)
            kernel(launch->args, block, launch->blocks, scratch);
        set_float_mode(mode);
    }
}

static void start_clock(FncDevice *device) { ((Cpu *)device)->started = fnc_now(); }
static double elapsed_ms(FncDevice *device) { return 1e3 * (fnc_now() - ((Cpu *)device)->started); }

FncDevice *fnc_cpu_open(FncArena *arena, int threads, int sharers) {
    static const FncDeviceOps ops = {
        .close = do_nothing,
        .wait = do_nothing,
        .alloc = allocate,
        .free = release,
        .fill = fill,
        .copy = copy,
        .upload = copy,
        .download = copy,
        .load = load,
        .unload = unload,
        .launch = launch_blocks,
        .start_clock = start_clock,
        .elapsed_ms = elapsed_ms,
    };
    FncDevice *device = &FNC_NEW(arena, Cpu, 1)->base;
    device->ops = &ops;
    device->info = (FncDeviceInfo){
        .target = {FNC_CPU, 0},
        .name = "CPU",
        .processors = threads > 0 ? threads : FNC_MAX(omp_get_max_threads() / sharers, 1),
        .memory = fnc_host_memory("") / (size_t)sharers,
    };
    return device;
}
