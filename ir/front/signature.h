/* A layer's name and arguments, as in "block(x, width=32)". */
#pragma once

#include "ir/front/expr.h"

/* A call whose parts are names, or defaults with keys. NULL on failure. */
FncExpr *fnc_parse_signature(FncArena *arena, const FncYaml *text, FncError *err);

FncNames fnc_signature_keys(FncArena *arena, const FncExpr *signature);
