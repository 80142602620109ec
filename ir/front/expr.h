/* The syntax of expressions. docs/models.md describes the language. */
#pragma once

#include "ir/front/yaml.h"

typedef struct FncExpr FncExpr;
struct FncExpr {
    enum {
        FNC_EXPR_NUMBER,
        FNC_EXPR_TEXT, /* `name` */
        FNC_EXPR_NAME,
        FNC_EXPR_LIST,     /* [parts] */
        FNC_EXPR_OPERATOR, /* the scalar op `name` on its parts */
        FNC_EXPR_CALL,     /* name(parts); `number` counts the calls of that name before it */
        FNC_EXPR_INDEX,    /* name[part], or name[part..part] */
        FNC_EXPR_MEMBER,   /* part.name */
    } kind;
    FncLoc at;
    const char *name;
    const char *key; /* of an argument given as key=value */
    double number;
    FNC_LIST(FncExpr *) parts;
};

/* From a scalar, or a list of scalars. NULL on failure. */
FncExpr *fnc_parse_expr(FncArena *arena, const FncYaml *yaml, FncError *err);
