/* The readers of other profilers' stacks. Each `detect` looks at an input's first bytes, or at
 * lines_head() of it. */
#ifndef FINEGRIND_FORMATS_FOREIGN_FOREIGN_H
#define FINEGRIND_FORMATS_FOREIGN_FOREIGN_H

#include "formats/loader.h"

bool pprof_detect(const struct input *input);
bool pprof_read(struct loader *loader, struct input *input);

/* gperftools' own formats, from before profile.proto, are refused with the way to convert them. */
bool gperftools_detect(const struct input *input);
bool gperftools_refuse(struct loader *loader, struct input *input);

bool cpuprofile_detect(const struct input *input);
bool cpuprofile_read(struct loader *loader, struct input *input);

bool massif_detect(const struct input *input);
bool massif_read(struct loader *loader, struct input *input);

bool perf_script_detect(const struct input *input);
bool perf_script_read(struct loader *loader, struct input *input);

bool folded_detect(const struct input *input);
bool folded_read(struct loader *loader, struct input *input);

#endif
