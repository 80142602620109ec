#include "runtime/data/contents.h"

bool fnc_load_prepared(FncRun *run, FncRunOptions options, FncError *err) {
    (void)options;
    return fnc_fail(err, "%s: prepared files cannot be read yet", run->path);
}
