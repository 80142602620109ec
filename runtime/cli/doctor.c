/* fnc doctor: what this machine has, what fnc will run on, and whether that works. */
#include "runtime/cli/doctor.h"

#include "codegen/cache.h"
#include "codegen/toolchain.h"
#include "runtime/device/device.h"
#include "runtime/device/presence.h"

#include <unistd.h>

enum { DRIVER, NVRTC, CUDNN, CUSPARSE, NCCL, CC, PARTS };
static const struct {
    const char *key, *title;
    Finding (*find)(FncArena *arena);
    FncBackend backend;
    const char *only_for; /* NULL if the back end always needs it */
    const char *install;
} parts[PARTS] = {
    {"driver", "Driver", find_driver, FNC_CUDA, NULL, "the NVIDIA driver, 545 or later"},
    {"nvrtc", "NVRTC", find_nvrtc, FNC_CUDA, NULL, "the CUDA toolkit, 12.3 or later"},
    {"cudnn", "cuDNN", find_cudnn, FNC_CUDA, NULL, "cuDNN 9"},
    {"cusparse", "cuSPARSE", find_cusparse, FNC_CUDA, "--sparse cusparse", "cuSPARSE 12"},
    {"nccl", "NCCL", find_nccl, FNC_CUDA, "training on several GPUs", "NCCL 2"},
    {"cc", "C compiler", find_cc, FNC_CPU, NULL,
     "GCC 16 (gcc-16 and libc6-dev), as cc or named in CC"},
};

static void print_row(Cli *cli, const char *title, const char *text) {
    fprintf(cli->out, "%-12s%s\n", title, text);
}

static void report_gpus(Cli *cli) {
    json_t *gpus = json_array();
    json_object_set_new(cli->result, "gpus", gpus);
    int count = fnc_count_gpus();
    for (int i = 0; i < count; i++) {
        FncError why;
        FncDevice *device = fnc_device_open_nth(FNC_CUDA, 0, i, count, &why);
        json_t *gpu = json_object();
        json_array_append_new(gpus, gpu);
        const char *text = why.text;
        if (device) {
            const FncDeviceInfo *info = fnc_device_info(device);
            const char *target = fnc_target_name(cli->arena, info->target);
            put_text(gpu, "name", info->name);
            put_text(gpu, "target", target);
            put_count(gpu, "memory_bytes", (int64_t)info->memory);
            text =
                fnc_format(cli->arena, "%s, %s, %zu GiB", info->name, target, info->memory >> 30);
        } else {
            put_text(gpu, "problem", text);
        }
        print_row(cli, fnc_format(cli->arena, "GPU %d", i), text);
        fnc_device_close(device);
    }
    if (!count) print_row(cli, "GPU", "none that fnc can use");
}

static void report_parts(Cli *cli, const Finding *found) {
    for (int i = 0; i < PARTS; i++) {
        const Finding *part = &found[i];
        json_t *object = json_pack("{sb}", "found", !part->problem);
        json_object_set_new(cli->result, parts[i].key, object);
        if (part->problem) {
            put_text(object, "problem", part->problem);
            print_row(cli, parts[i].title, fnc_format(cli->arena, "no: %s", part->problem));
            continue;
        }
        put_text(object, "version", part->version);
        put_text(object, "path", part->path);
        print_row(cli, parts[i].title, fnc_format(cli->arena, "%s, %s", part->version, part->path));
    }
}

static void report_folders(Cli *cli) {
    FncError why;
    const char *models = bundled_path(cli->arena, ""), *cache = fnc_cache_folder(cli->arena, &why);
    bool present = !access(bundled_path(cli->arena, "sample.h5"), R_OK);
    if (present) put_text(cli->result, "models", models);
    print_row(cli, "Models", present ? models : fnc_format(cli->arena, "no: not in %s", models));
    if (cache) put_text(cli->result, "cache", cache);
    print_row(cli, "Cache", cache ? cache : why.text);
}

static void report_path(Cli *cli, FncTarget target) {
    const char *name = fnc_target_name(cli->arena, target), *why = NULL;
    if (target.backend == FNC_CPU)
        why = fnc_gpus_are_hidden() ? "CUDA_VISIBLE_DEVICES hides any GPU"
                                    : "this machine has no NVIDIA GPU";
    else if (target.sm == 90)
        why = "GPU 0 is a Hopper, so convolutions in bf16 use fnc's tuned kernels where they fit";
    else
        why = "GPU 0 is not a Hopper, so convolutions use cuDNN";
    put_text(cli->result, "target", name);
    put_text(cli->result, "reason", why);
    print_row(cli, "Runs on", fnc_format(cli->arena, "%s: %s", name, why));
}

static void report_installs(Cli *cli, const Finding *found, FncBackend backend) {
    FncNames wanted = {};
    for (int i = 0; i < PARTS; i++) {
        if (!found[i].problem || parts[i].backend != backend) continue;
        const char *use = parts[i].only_for;
        FNC_PUSH(cli->arena, wanted,
                 use ? fnc_format(cli->arena, "%s, only for %s", parts[i].install, use)
                     : parts[i].install);
    }
    FNC_EACH(text, wanted) print_row(cli, "Install", *text);
    json_object_set_new(cli->result, "install", fnc_json_names(wanted));
}

static bool parts_suffice(Cli *cli, const Finding *found, FncBackend backend) {
    for (int i = 0; i < PARTS; i++)
        if (found[i].problem && parts[i].backend == backend && !parts[i].only_for)
            return fnc_fail(cli->err, "%s: %s", parts[i].title, found[i].problem);
    return backend == FNC_CPU || found[NVRTC].major <= found[DRIVER].major ||
           fnc_fail(cli->err,
                    "a driver for %s cannot load the kernels of NVRTC %s; install a later driver, "
                    "or the toolkit of CUDA %d in place of this one",
                    found[DRIVER].version, found[NVRTC].version, found[DRIVER].major);
}

/* This finds what no version shows, such as missing headers or a GPU that NVRTC does not know. */
static bool a_kernel_loads(Cli *cli, FncTarget target) {
    FncUnit unit = {.source = target.backend == FNC_CUDA
                                  ? "extern \"C\" __global__ void kernel() {}\n"
                                  : "#include <math.h>\nvoid kernel(void) {}\n"};
    FNC_TRY(fnc_build_units(cli->arena, target, &unit, 1, cli->err));
    FncDevice *device = fnc_device_open(target.backend, 1, cli->err);
    FNC_TRY(device);
    fnc_device_load(device, unit.path, 0);
    bool good = fnc_device_wait(device, cli->err);
    fnc_device_close(device);
    return good;
}

static bool doctor(Cli *cli) {
    Finding found[PARTS];
    for (int i = 0; i < PARTS; i++) found[i] = parts[i].find(cli->arena);
    report_gpus(cli);
    report_parts(cli, found);
    report_folders(cli);
    FncTarget target;
    bool chosen = fnc_detect_target(&target, cli->err);
    if (chosen) report_path(cli, target);
    report_installs(cli, found, chosen ? target.backend : FNC_CUDA);
    bool ready = chosen && parts_suffice(cli, found, target.backend) && a_kernel_loads(cli, target);
    json_object_set_new(cli->result, "ready", json_boolean(ready));
    print_row(cli, "Ready", ready ? "yes: a test kernel builds and loads" : "no");
    return ready;
}

const Command doctor_command = {
    .name = "doctor",
    .operands = "",
    .summary = "Say which GPU and libraries were found, what fnc will run on, and what to install",
    .example = "fnc doctor --json",
    .options = " ",
    .run = doctor};
