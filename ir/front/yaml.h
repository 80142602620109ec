/* A YAML file as a tree in which every character of a scalar knows its place. */
#pragma once

#include "ir/base/error.h"
#include "ir/base/text.h"

typedef struct FncYaml FncYaml;

typedef struct {
    FncYaml *key; /* a scalar; NULL in a list */
    FncYaml *value;
} FncYamlItem;

struct FncYaml {
    enum { FNC_YAML_SCALAR, FNC_YAML_LIST, FNC_YAML_MAP } kind;
    FncLoc at;
    const char *text;
    const FncLoc *places; /* one for each byte of `text` and its end; NULL: all are `at` */
    FNC_LIST(FncYamlItem) items;
};

/* Refuses duplicate keys, which libyaml lets pass. */
FncYaml *fnc_yaml_parse(FncArena *arena, const char *text, size_t size, const char *file,
                        FncError *err);

/* NULL if absent. */
FncYamlItem *fnc_yaml_item(const FncYaml *map, const char *key);
FncYaml *fnc_yaml_get(const FncYaml *map, const char *key);
