/* JSON values from what may not be valid JSON. */
#pragma once

#include "ir/base/text.h"

#include <jansson.h>

/* A file's name need not be UTF-8; in one that is not, bytes outside ASCII become '?'. */
json_t *fnc_json_text(const char *text);

/* null unless finite. */
json_t *fnc_json_number(double value);

json_t *fnc_json_names(FncNames names);
