/* NVIDIA's libraries are loaded when first needed, so that one program starts on any machine.
 *
 * A library's functions are listed once, in a macro of X(result, name, parameters...) rows. The
 * list gives a struct of pointers, the code that fills it, and a test of its types. */
#pragma once

#include "ir/base/error.h"

/* Looks where the loader does, then in $CUDA_HOME and /usr/local/cuda. It is never unloaded. */
void *fnc_open_library(const char *name, FncError *err);

/* NULL if there is none; *missing is then set to `name`. */
void *fnc_find_symbol(void *library, const char *name, const char **missing);

#define FNC_FUNCTION_FIELD(Result, name, ...) Result (*name)(__VA_ARGS__);
/* An initialiser of that field, where `library` and `missing` are in scope. */
#define FNC_FUNCTION_VALUE(Result, name, ...) .name = fnc_find_symbol(library, #name, &missing),
#define FNC_CONSTANT(name, value) name = (value),
