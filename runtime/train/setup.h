/* From a file to a model that is ready to compile, for the commands and for libfnc. */
#pragma once

#include "ir/front/layer.h"
#include "runtime/data/model_file.h"
#include "runtime/exec/compiled.h"
#include "runtime/train/recipe.h"

bool fnc_is_yaml_path(const char *path);
bool fnc_is_model_path(const char *path); /* YAML, a compiled model or a checkpoint */

/* A path with any other ending is read as YAML. Only YAML has a use for layers and overrides. */
bool fnc_read_any_model(FncArena *arena, const char *path, FncLayers layers, FncNames overrides,
                        FncStoredModel *stored, FncError *err);

/* All but the kernels. `target` is cpu, cuda, sm_XX, or NULL for the model's choice or else the
 * machine's. With `must_run`, it must be one that this machine has. */
bool fnc_set_up_compiler(FncArena *arena, const FncStoredModel *stored, const char *target,
                         bool must_run, FncCompiled *compiled, FncError *err);

/* fnc_compile, and then the windows of each of the plan's stages. Returns one for each stage, or
 * NULL. */
const FncCompiled *fnc_compile_plan(FncCompiled *compiled, unsigned which, const FncPlan *plan,
                                    FncError *err);

const char *fnc_target_name(FncArena *arena, FncTarget target);
