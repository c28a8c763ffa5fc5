/* Generates code that does what core_run does, for one path and faster. It
 * covers what nearly always happens: hits, and branches that were predicted. For anything else it
 * calls the model's own functions, so the results are the same. */
#ifndef FINEGRIND_COLLECTOR_CYCLES_CODE_H
#define FINEGRIND_COLLECTOR_CYCLES_CODE_H

#include "sim/core/pipeline.h"

enum {
    CYCLES_CODE_BYTES = 256 << 20
};

/* Takes so much executable memory. Call it again when none of the code will run any more. */
void cycles_code_init(void *memory);

/* The result serves every core of the same model as this one. It is core_run itself where there is
 * no room, or the model is in order. One thread at a time may call these. */
core_runner *cycles_code_make(const struct core *core, const struct core_path *path);

#endif
