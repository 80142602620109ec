/* A safetensors file with the model, its weights and statistics, and the optimizer's state.
 * docs/formats.md lists what is in it. */
#pragma once

#include "runtime/data/model_file.h"
#include "runtime/train/trainer.h"

bool fnc_write_checkpoint(const char *path, const FncTrainer *trainer, const FncStoredModel *model,
                          FncError *err);

/* Reads the file and the model in it. */
bool fnc_read_checkpoint(FncArena *arena, const char *path, FncTensorFile *file,
                         FncStoredModel *model, FncError *err);

/* Takes every parameter from a safetensors file, and its statistics too if it has them. */
bool fnc_load_weights(FncEngine *engine, const char *path, bool *has_statistics, FncError *err);
