/* A report: page.html, with its data inside it. */
#pragma once

#include "ir/base/error.h"

#include <jansson.h>

/* The comment at the top of page.html's script lists what `data` holds. */
bool fnc_write_page(const char *path, const json_t *data, FncError *err);
