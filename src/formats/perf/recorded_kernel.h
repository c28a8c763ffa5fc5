/* Finds the symbols of the kernel that a recording ran on: under a sysroot, in this machine's
 * kernel if that is the same, or in perf's cache. */
#ifndef FINEGRIND_FORMATS_PERF_RECORDED_KERNEL_H
#define FINEGRIND_FORMATS_PERF_RECORDED_KERNEL_H

#include "formats/perf/recording.h"
#include "stacks/perf_records.h"

/* Starts zeroed. */
struct recorded_kernel {
    char *landmark; /* a symbol whose address the recording gives, or NULL */
    uint64_t landmark_address;
    VECTOR(char *) places; /* where the symbols may be, the best first */
    bool was_sampled;
};

void recorded_kernel_map(struct recorded_kernel *kernel, struct recording *recording,
                         const struct perf_mapping *mapping);

/* Starts reading the likeliest symbols, the first time. */
void recorded_kernel_prepare(struct recorded_kernel *kernel, const struct recording *recording,
                             struct modules *modules);

/* Leaves the modules with symbols that fit. Returns false if there are none. */
bool recorded_kernel_settle(const struct recorded_kernel *kernel, const struct recording *recording,
                            struct modules *modules);

/* Gives the vDSO the build id of ours, if it has none and the kernel is this one. */
void recorded_kernel_identify_vdso(struct recording *recording);

void recorded_kernel_free(struct recorded_kernel *kernel);

#endif
