/* No code is generated here: every path takes the model's own loop. */
#include "collector/cycles_code.h"

void cycles_code_init(void *memory)
{
    (void)memory;
}

core_runner *cycles_code_make(const struct core *core, const struct core_path *path)
{
    (void)core, (void)path;
    return core_run;
}
